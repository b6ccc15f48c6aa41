"""The links around the two pages: their degrees, short paths between them, and the links of pages like them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.topology.neighbours import common_neighbours
from ddml_spark.kernels.topology.paths import PATH_FEATURES
from ddml_spark.linking.graph import mean_degrees
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal
from ddml_spark.linking.wording import joined

_BY_CONTENT = ("similar_link", "links_similar", "target_similar_linked", "target_similar_linking")
_BY_LINKS = tuple(name for name in PATH_FEATURES if name not in (*_BY_CONTENT, "links_back"))


def close_by_links(pairs: PairBatch) -> pa.Array:
    graph, own = pairs.view.graph.undirected, pairs.sources.neighbours
    counts, _, rarest = common_neighbours(graph, pairs.rows, pairs.dst, own)
    example = pairs.index.names.take(pa.array(rarest, mask=rarest < 0))
    several = joined(pa.array(counts), " common neighbours, such as ", example)
    return pc.if_else(counts > 1, several, joined("common neighbour: ", example)).fill_null("close by diffusion")


def _paths(name: str, features: tuple[str, ...], needs: list[str], **rest: object) -> Signal:
    columns = [PATH_FEATURES.index(feature) for feature in features]
    return Signal(name, features, lambda pairs: [pairs.paths[:, at] for at in columns], needs, **rest)  # type: ignore[arg-type]


def _degrees(pairs: PairBatch) -> list[np.ndarray]:
    graph, (out, into, _) = pairs.view.graph, pairs.sources.adjacency
    target_in = graph.into.lengths(pairs.dst)
    return [
        out.lengths(pairs.rows),
        into.lengths(pairs.rows),
        graph.out.lengths(pairs.dst),
        target_in,
        np.log1p(target_in),
        mean_degrees(pairs.sources.neighbours, graph.undirected)[pairs.rows],
        graph.neighbour_degrees[pairs.dst],
    ]


PATHS = _paths("paths", _BY_LINKS, ["links"], explain=close_by_links, prior={"closeness": 0.2})
SIMILAR_PAGES = _paths(
    "similar_pages",
    _BY_CONTENT,
    ["links", "vectors"],
    explain=lambda pairs: pa.repeat("pages like these two are linked", len(pairs)),
    prior={"similar_link": 1.0, "target_similar_linked": 1.0},
)
LINK_BACK = _paths(
    "link_back",
    ("links_back",),
    ["links"],
    explain=lambda pairs: pa.repeat("the target links back", len(pairs)),
    prior={"links_back": 0.7},
)
DEGREES = Signal(
    "degrees",
    (
        *(f"{end}_{way}_links" for end in ("src", "dst") for way in ("out", "in")),
        "log_dst_in_links",
        "src_neighbour_degree",
        "dst_neighbour_degree",
    ),
    _degrees,
    needs=["links"],
    prior={"log_dst_in_links": 0.0},
)
