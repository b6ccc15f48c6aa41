"""The graphs that training learns from: a bounded sample, so that its cost does not follow the corpus's size."""

from dataclasses import dataclass

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.errors import MissingInput
from ddml_spark.kernels.csr import Csr, offsets_of, stack
from ddml_spark.kernels.ddml.encoding import Encoding, Nodes
from ddml_spark.kernels.ddml.graphs import Graphs, Pairs, owners, sample_nodes, within_budget
from ddml_spark.kernels.rows import find_entries, take_rows
from ddml_spark.stages.features import PageVectors
from ddml_spark.stages.score.categories import categories_of, choose, whole_corpus
from ddml_spark.stages.score.pairs import Batch
from ddml_spark.store.corpus import Corpus

_ENOUGH_LINKS = 1000  # with fewer inside categories, the whole corpus is one more graph to learn from
_ENOUGH_TO_CALIBRATE = 10
_SOURCES_AT_ONCE = 50_000


@dataclass(frozen=True)
class TrainingSample:
    """A handle on the graphs. Only the first `n_like_scored` are like what will be scored, and fit to calibrate on."""

    location: Location
    encoding: Encoding
    n_graphs: int
    n_like_scored: int
    n_links: int
    n_traits: int
    dimensions: int

    def load(self) -> tuple[Batch, Graphs]:
        held = self.location.load_arrays()
        batch = Batch(held["pages"], held["bounds"], Nodes(held["points"], held["traits"]))
        return batch, Graphs(held["bounds"], Csr(held["indptr"], held["indices"], held["weights"]))

    def subset(self, quotas: np.ndarray, rng: np.random.Generator) -> tuple[Batch, Graphs]:
        """The graphs induced by `quotas[g]` random nodes of each graph g."""
        batch, graphs = self.load()
        kept = sample_nodes(graphs.bounds, quotas, rng)
        graphs = graphs.subgraphs(kept)
        return Batch(batch.pages[kept], graphs.bounds, batch.nodes.take(kept)), graphs


def draw_sample(
    corpus: Corpus, vectors: PageVectors, topics: bool, settings: Settings, location: Location
) -> TrainingSample:
    rng, wanted = np.random.default_rng(settings.seed), settings.train
    categories = categories_of(corpus)
    members = _bounded(take_rows(categories.members, choose(categories, wanted.categories)), wanted.max_pages, rng)
    links, n_like_scored = _links_inside(corpus, members), members.n_rows
    if len(links.src) < _ENOUGH_LINKS and corpus.has_categories and not wanted.categories:
        n_like_scored += len(links.src) < _ENOUGH_TO_CALIBRATE
        members = stack([members, _bounded(whole_corpus(corpus).members, wanted.max_pages, rng)])
        links = _links_inside(corpus, members)
    if not len(links.src):
        where = "the chosen categories. Choose others" if wanted.categories else "the sample. Raise train.max_pages"
        raise MissingInput(f"There are no links to learn from inside {where}.")
    chosen = vectors.load()[members.indices]
    if not chosen.any():
        raise MissingInput("The pages to learn from have no words or vectors. Check that the tables name pages alike.")
    encoding = Encoding.fit(chosen, topics)
    nodes, graphs = encoding.nodes(chosen, members.indptr), Graphs.of(np.diff(members.indptr), links)
    location.save_arrays(pages=members.indices, bounds=graphs.bounds, **nodes._asdict(), **graphs.links._asdict())
    shape = nodes.traits.shape[1], vectors.rank
    return TrainingSample(location, encoding, members.n_rows, n_like_scored, len(links.src), *shape)


def _bounded(members: Csr, budget: int, rng: np.random.Generator) -> Csr:
    """Random categories with about `budget` pages in all. None takes over a tenth of that, unless there are few."""
    quotas = np.diff(members.indptr)
    if quotas.sum() > budget:
        quotas = np.minimum(quotas, budget // min(len(quotas), 10))
        quotas *= within_budget(quotas, budget, rng)
    return Csr(offsets_of(quotas[quotas > 0]), members.indices[sample_nodes(members.indptr, quotas, rng)], np.empty(0))


def _links_inside(corpus: Corpus, members: Csr) -> Pairs:
    """The links between two members of one row, each end numbered by its position in `members.indices`."""
    graph, by_page = owners(members.indptr), np.argsort(members.indices, kind="stable").astype(np.int32)
    cuts = np.searchsorted(members.indices[by_page], corpus.bounds)
    found = [Pairs(by_page[:0], by_page[:0])]
    for block in np.flatnonzero(np.diff(cuts)).tolist():
        links = corpus.links(block)
        for start in range(cuts[block], cuts[block + 1], _SOURCES_AT_ONCE):
            sources = by_page[start : min(start + _SOURCES_AT_ONCE, cuts[block + 1])]
            outgoing = take_rows(links, members.indices[sources] - corpus.bounds[block])
            src = sources[outgoing.entry_rows()]
            dst = find_entries(members, graph[src], outgoing.indices).astype(np.int32)
            found.append(Pairs(src, dst).take(dst >= 0))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))
