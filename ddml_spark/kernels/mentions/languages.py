"""The language of some texts."""

import pyarrow as pa


def guess_language(texts: pa.Array) -> str | None:
    """None, since names match alike in every language."""
    return None
