"""Short reasons put together a column at a time. A null piece is a reason that does not apply."""

import pyarrow as pa
import pyarrow.compute as pc


def joined(*pieces: str | pa.Array) -> pa.Array:
    """The pieces end to end, or null where any is null."""
    texts = [piece if isinstance(piece, str) else piece.cast(pa.string()) for piece in pieces]
    return pc.binary_join_element_wise(*texts, "")


def listed(pieces: list[pa.Array], separator: str) -> pa.Array:
    """The pieces that are not null with `separator` between them, or null where all are."""
    whole = pieces[0].cast(pa.string())
    for piece in pieces[1:]:
        whole = pc.coalesce(joined(whole, separator, piece), whole, piece.cast(pa.string()))
    return whole
