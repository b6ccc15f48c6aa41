"""The row of signals that the content of two pages gives, on scales that carry over to a corpus of another size."""

import numpy as np

from ddml_spark.kernels.signals.context import FORMS, INSIDE, PLAIN, PROPER, PROPER_CAPITAL, SUREST
from ddml_spark.kernels.signals.mentions import DETAILS, SURENESS, TELLING, form_cells

_BACKWARD = ("sureness", "count", "earliness")
PAGE_TRAITS = ("length", "name_share", "proper_share", "nested_share", "mention_share")
SIGNAL_NAMES = (
    "cosine",
    *(f"mention_{name}" for name in TELLING),
    *(f"back_mention_{name}" for name in _BACKWARD),
    "form_share",
    "first_form_share",
    "form_own_use",  # how often the target's own text calls it so, as Leo Tolstoy's says "Tolstoy"
    "form_own_share",
    "src_length",
    "src_name_share",
    *(f"dst_{name}" for name in PAGE_TRAITS),
)
# A share of pages is taken of at least this many, or a name met twice in a tiny corpus would pass for a common word.
_FEWEST_PAGES = 500
_SURE_ENOUGH = SUREST - 6  # several words of a title


def page_traits(lengths: np.ndarray, form_counts: np.ndarray, n_pages: int) -> np.ndarray:
    """float32 PAGE_TRAITS for some of `n_pages`, from their numbers of words, and of mentions by form."""
    named = form_counts[:, PLAIN] + form_counts[:, PROPER]
    traits = (
        np.log1p(lengths),
        _share(named, n_pages),
        (form_counts[:, PROPER] + 0.5) / (named + 1),
        form_counts[:, INSIDE] / (named + form_counts[:, INSIDE] + 1),
        _share(form_counts.sum(axis=1), n_pages),
    )
    return np.stack(traits, axis=1, dtype=np.float32)


def content_rows(
    pairs: tuple[np.ndarray, np.ndarray],
    cosine: np.ndarray,
    mentions: tuple[np.ndarray, np.ndarray],
    traits: np.ndarray,
    form_counts: np.ndarray,
    own_forms: np.ndarray,
) -> list[np.ndarray]:
    """Groups of columns in the order of SIGNAL_NAMES. `mentions` are the details of src's mention of dst, and back."""
    (src, dst), (forward, backward) = pairs, mentions
    mentioned, cells = forward[:, SURENESS] > 0, form_cells(dst, forward)
    own_use = mentioned * own_forms.take(cells[0])
    return [
        cosine,
        forward[:, : len(TELLING)],
        backward[:, [DETAILS.index(name) for name in _BACKWARD]],
        *(mentioned * _share(form_counts.take(each), len(traits)) for each in cells),
        own_use,
        own_use / (own_forms.take(dst, axis=0) @ np.ones(FORMS, np.float32) + 1),
        traits[:, :2][src],
        traits.take(dst, axis=0),
    ]


def names_the_page(details: np.ndarray) -> np.ndarray:
    """Whether a reader would take the phrase for the page's name: all of it, several words of it, or a proper noun."""
    column = dict(zip(DETAILS, details.T, strict=True))
    proper_noun = (column["capital"] == PROPER_CAPITAL) & (column["capitals_beside"] == 0) & (column["ahead"] == 0)
    return (column["sureness"] >= _SURE_ENOUGH) | (proper_noun & (column["sureness"] == _SURE_ENOUGH - 1))


def side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    """One float32 matrix from single columns and groups of them, in Fortran order, which is how trees read it."""
    groups = [np.atleast_2d(column.T) for column in columns]
    by_column = np.empty((sum(map(len, groups)), groups[0].shape[1]), np.float32)
    return np.concatenate(groups, out=by_column, casting="unsafe").T


def _share(counts: np.ndarray, n_pages: int) -> np.ndarray:
    """The share of the other pages. Leaving the pair's own mention out keeps a rare name at 0 at any size."""
    return np.maximum(counts - 1, 0).astype(np.float32) / max(n_pages, _FEWEST_PAGES)
