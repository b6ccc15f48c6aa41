from types import SimpleNamespace

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import SQLTransformer
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel

import ddml_spark as api
from ddml_spark import DdmlError
from ddml_spark.kernels.words import count_words


@pytest.fixture(autouse=True)
def scratch(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    spark.conf.set("spark.ddml.scratch", str(folder))
    yield folder
    spark.conf.unset("spark.ddml.scratch")


@pytest.fixture(scope="module")
def rings(make_corpus):
    """Pages in rings of four, where each mentions and links to the next. The link from Page0 is missing."""
    links = [(f"Page{n}", f"Page{n // 4 * 4 + (n + 1) % 4}") for n in range(240)]
    docs = {src: f"subject{n // 4 % 3} see {dst}" for n, (src, dst) in enumerate(links)}
    return make_corpus(links=links[1:], docs=docs, categories=[(f"Page{n}", f"C{n // 12}") for n in range(240)])


def test_a_graph_frames_vertices_and_weights_count_and_only_the_result_remains(spark, scratch):
    edges = [(1, 2, 3.0, "cites"), (1, 3, 1.0, "cites"), (3, 1, 1.0, "cites")]
    graph = SimpleNamespace(
        vertices=spark.range(1, 5),
        edges=spark.createDataFrame(edges, "src long, dst long, weight double, graph string"),
    )
    ranks = dict(api.rank(graph, method="pagerank").select("name", "score").collect())
    expected = nx.DiGraph()
    expected.add_nodes_from(range(1, 5))
    expected.add_weighted_edges_from(edge[:3] for edge in edges)
    assert ranks == pytest.approx(nx.pagerank(expected), abs=1e-4)
    assert [path.name.rpartition("-")[0] for path in scratch.glob("*/files/*")] == ["ddml-ranks"]


def test_functions_give_what_the_commands_write(spark, ddml, rings, tmp_path):
    model = api.train(rings, preset="paper", seed=3, out=tmp_path / "model")
    assert (
        ddml("score", rings.location, "--model", model.location, "--category", "C1", "--out", tmp_path / "o").exit_code
        == 0
    )
    assert api.score(rings, model, category="C1").collect() == api.read(tmp_path / "o", "links").collect()
    assert len(api.features(rings, model).first().vector) == model.basis.rank


def test_small_input_stays_on_the_driver_and_gives_the_same_result(spark):
    def features(group, **settings):
        spark.sparkContext.setJobGroup(group, group)
        frame = api.features(api.ingest(docs=docs, settings=settings), settings=settings)
        jobs = len(spark.sparkContext.statusTracker().getJobIdsForGroup(group))
        return jobs, frame.collect()

    docs = spark.createDataFrame([(n, f"word{n % 5} word{n % 7}") for n in range(50)], "name long, text string")
    few, on_driver = features("driver", ingest={"block_bytes": 500})
    many, on_executors = features("executors", ingest={"block_bytes": 500}, engine={"driver_input_mb": 0})
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert few <= 2 < many  # writing the DataFrame, and reading the result's schema
    assert on_driver == on_executors


def test_suggestions_and_evaluation(spark, rings):
    best = api.suggest(rings, pages=spark.createDataFrame([("Page0",)], ["name"]), top=1).where("src = 'Page0'").first()
    assert best.dst == "Page1"
    metrics = api.evaluate(rings, split="links").where("metric = 'recall_at_10'")
    assert dict(metrics.select("method", "value").collect())["mention rule"] == 1


def test_bad_input_names_its_cause_and_leaves_nothing(spark, rings, scratch):
    with pytest.raises(DdmlError, match=r"^`links` has no column .*apples.* settings="):
        api.rank(spark.createDataFrame([(1, 2, 3)], ["apples", "pears", "plums"]))
    with pytest.raises(DdmlError, match="Did you mean 'Page1'"):
        api.rank(rings, "page1x")
    with pytest.raises(DdmlError, match=r"It has: .*edges"):
        api.read(rings, "links")
    with pytest.raises(TypeError, match="Did you mean 'settings'"):
        api.rank(rings, setting={})
    with pytest.raises(TypeError, match="Spark DataFrame or a path, not list"):
        api.classify(rings, [("Page1", "a")])
    with pytest.raises(DdmlError, match="Set inputCol to one of: id"):
        api.TopicFeatures().fit(spark.range(3))
    assert not list(scratch.glob("*/files/*"))


def test_topic_vectors_are_the_kernels_for_any_batch_size(spark):
    texts = ["owl wing", "owl wing feather", None, "cod fin", "cod fin scale", ""]
    pages = spark.createDataFrame(list(enumerate(texts)), "id long, `the.text` string")
    model = api.TopicFeatures(rank=2).setInputCol("the.text").fit(pages)
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 1)
    try:
        found = [row.features for row in model.transform(pages).collect()]
    finally:
        spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")
    np.testing.assert_array_equal(found, model.basis.vectors(count_words(pa.array(texts))))
    assert model.getRank() == 2
    assert {row.word for row in model.describeTopics(2).collect()} == {"owl", "wing", "cod", "fin"}


def test_label_propagation_keeps_key_and_label_types_through_saving(spark, tmp_path):
    rows = [(1, [2], 0.0), (2, [], None), (3, [4], None), (4, None, 1.0), (5, [], None)]
    pages = spark.createDataFrame(rows, "id int, links array<int>, label double")
    api.LabelPropagation(nameCol="id", alpha=0.5).save(str(tmp_path / "estimator"))
    api.LabelPropagation.load(str(tmp_path / "estimator")).fit(pages).save(str(tmp_path / "model"))
    model = api.LabelPropagationModel.load(str(tmp_path / "model"))
    model.write().overwrite().save(str(tmp_path / "model"))
    labelled = model.copy({model.predictionCol: "name"}).transform(pages.drop("label"))
    assert labelled.columns == ["id", "links", "name", "confidence", "labelProbability"]
    np.testing.assert_equal(dict(labelled.select("id", "name").collect()), {1: 0, 2: 0, 3: 1, 4: 1, 5: np.nan})
    assert model.transform(pages.limit(0)).collect() == []
    assert model.getAlpha() == 0.5


def test_links_are_predicted_from_vectors_alone_without_categories(spark):
    def pages(count):
        rows = [
            (n, Vectors.sparse(3, {n % 3: 1}), [m for m in range(count) if m != n and m % 3 == n % 3], 7)
            for n in range(count)
        ]
        return spark.createDataFrame(rows, ["name", "vector", "links", "shelf"])

    model = api.LinkPredictor(textCol=None, featuresCol="vector").fit(pages(30))
    for row in model.transform(pages(27)).collect():
        assert sorted(link.dst for link in row.predictedLinks) == row.links
    some, none = model.setCategoryCol("shelf").score(pages(6)), model.score(pages(6).limit(0))
    assert (some.first().category, some.dtypes) == (7, none.dtypes)
    assert model.transform(pages(6).limit(0)).collect() == []


def test_each_fold_of_a_cross_validator_is_labelled_on_the_whole_graph(spark, tmp_path):
    """Labelled pages meet only through unlabelled ones, and page 98 is out of every label's reach."""
    rows = [(n, [100 + n % 2], n % 2) for n in range(20)] + [(100, [], None), (101, [], None), (98, [], 0)]
    pages, spreader = spark.createDataFrame(rows, "name int, links array<int>, label int"), api.LabelPropagation()
    pipeline = Pipeline(stages=[spreader, SQLTransformer(statement="SELECT * FROM __THIS__ WHERE label IS NOT NULL")])
    evaluator = MulticlassClassificationEvaluator(metricName="accuracy")
    tuner = CrossValidator(estimator=pipeline, estimatorParamMaps=[{spreader.alpha: 0.5}], evaluator=evaluator)
    tuner.setNumFolds(2).setFoldCol("fold").fit(pages.withColumn("fold", (pages.name / 2).cast("int") % 2)).save(
        str(tmp_path / "tuned")
    )
    tuned = CrossValidatorModel.load(str(tmp_path / "tuned"))
    assert tuned.avgMetrics == pytest.approx([(1 + 10 / 11) / 2])
    assert tuned.bestModel.stages[0].getAlpha() == 0.5


def test_class_scores_come_with_the_labels(spark, make_corpus):
    seeds = spark.createDataFrame([(0, "a"), (3, "b"), (9, "b")], "name long, label string")
    path = make_corpus(links=[(0, 1), (1, 2), (2, 3)])
    row = api.classify(path, seeds, class_scores=True, skip_unknown=True).where("name = 1").first()
    assert [each.label for each in row.class_scores] == ["a", "b"]
    assert [each.score for each in row.class_scores] == pytest.approx([row.score, 1 - row.score])
    with pytest.raises(DdmlError, match=r"^`labels`: the corpus has no page '9'.* skip_unknown=True skips"):
        api.classify(path, seeds)
