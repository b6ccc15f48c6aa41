import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


def test_the_examples_run_and_leave_the_session_as_it_was(spark, ddml, make_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = spark.sql("SET").collect()
    # The test session's JVM has another working folder than this test.
    exec("\n".join(EXAMPLES).replace('"pipeline"', repr(str(tmp_path / "pipeline"))), {})
    assert spark.sql("SET").collect() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus", "pipeline", "site", "suggestions"]
    (topics,) = tmp_path.glob("pipeline/stages/0_*/data")
    corpus = make_corpus(docs={"a": "owl"}).location
    assert ddml("features", corpus, "--model", topics, "--out", tmp_path / "features").exit_code == 0


def test_the_kernels_example_imports_no_spark():
    program = EXAMPLES[-1] + "import sys; assert 'pyspark' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
