"""Why a link is suggested, in a few words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.rows import find_entries
from ddml_spark.kernels.signals.neighbours import common_neighbours
from ddml_spark.kernels.signals.wording import joined, listed
from ddml_spark.stages.suggest.evidence import Evidence
from ddml_spark.store.corpus import Corpus


def reasons(corpus: Corpus, evidence: Evidence, src: np.ndarray, dst: np.ndarray) -> pa.Array:
    """What the text says, if anything, and then what the links say."""
    from_text = evidence.signals.reasons(src, dst)
    links_back = find_entries(evidence.graph().out, dst, src) >= 0
    from_links = pc.if_else(links_back, "the target links back", _neighbour_reasons(corpus, src, dst))
    return listed([from_text, from_links], "; ").fill_null("pages like this one link there")


def _neighbour_reasons(corpus: Corpus, src: np.ndarray, dst: np.ndarray) -> pa.Array:
    counts, _, rarest = common_neighbours(corpus.all_undirected(), src, dst)
    example = corpus.names().take(pa.array(rarest, mask=rarest < 0))
    several = joined(pa.array(counts), " common neighbours, such as ", example)
    return pc.if_else(counts > 1, several, joined("common neighbour: ", example))
