import numpy as np
import pytest

from ddml_spark.kernels.ddml.graphs import all_pairs
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import default_signals, feature_matrix
from ddml_spark.linking.sources import Sources, View
from ddml_spark.stages.index import index_of, narrowed


@pytest.mark.parametrize("seed", range(3))
def test_pairs_inside_graphs_keep_their_signals_and_other_mentions_go(make_corpus, engine, seed):
    random = np.random.default_rng(seed)
    names = [f"{start}{end}" for start in ("Kal", "Mor", "Tir", "Ves", "Zan", "Pol") for end in ("dor", "bix", "umo")]
    docs = {name: " and ".join(random.choice(names, 12)) + "." for name in names}
    categories = [(str(name), f"C{group}") for group in range(3) for name in random.choice(names, 5, replace=False)]
    corpus = make_corpus(docs=docs, categories=categories, block_bytes=1)
    members, whole = corpus.categories().members, View.of(index_of(engine, corpus), links=False)
    narrow = narrowed(engine, whole, lambda: members)
    assert corpus.n_blocks > 5

    src, dst = (members.indices[ends] for ends in all_pairs(members.indptr, np.arange(len(members.indices))))
    pages, rows = np.unique(src, return_inverse=True)
    signals = [each for each in default_signals(whole.holds) if "text" in each.needs]
    features = [name for each in signals for name in each.features]
    matrices = (feature_matrix(PairBatch(Sources(view, pages), rows, dst), features) for view in (whole, narrow))
    np.testing.assert_array_equal(*matrices)

    def mentions(view):
        sources = Sources(view, pages)
        both_ways = sources.mentioned.rows, sources.mentioned_by[0]
        return [set(zip(pages[each.entry_rows()], each.indices, strict=True)) for each in both_ways]

    for kept, every in zip(mentions(narrow), mentions(whole), strict=True):
        assert set() < kept == every & set(zip(src, dst, strict=True)) < every
