import pytest

from ddml_spark.config import load_settings
from ddml_spark.store.output import Draft


@pytest.fixture
def run_stage(engine):
    """`run_stage(lambda engine, settings, out: ..., **dotted settings)` gives the stored result."""

    def run(stage, settings=None, on=engine):
        out = Draft.in_scratch(engine.scratch(), "result")
        stage(on, load_settings(settings or {}), out)
        return out.seal()

    return run


@pytest.fixture
def ranked(run_stage):
    from ddml_spark.stages.rank import rank

    return lambda corpus, queries=None, settings=None, targets=None, **options: run_stage(
        lambda engine, given, out: rank(engine, corpus, given, out, queries, targets), settings, **options
    )


@pytest.fixture
def classified(run_stage):
    """Takes the seeds as a dict."""
    import pyarrow as pa

    from ddml_spark.stages.classify import classify

    def run(corpus, seeds, settings=None, **options):
        table = pa.table({"name": list(seeds), "label": list(seeds.values())})
        return run_stage(lambda engine, given, out: classify(engine, corpus, table, given, out), settings, **options)

    return run
