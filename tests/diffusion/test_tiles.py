import numpy as np
import pytest
import scipy.sparse as sp

from ddml_spark.config import load_settings
from ddml_spark.config.engine import EngineSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.equation import Equation, Rows, Window
from ddml_spark.kernels.diffusion.tiles import SIDE, Tiles, strip_cuts
from ddml_spark.stages.diffusion.partitioned import Files
from ddml_spark.stages.rank import rank
from ddml_spark.store.output import Draft


@pytest.mark.parametrize(("n_rows", "weighted"), [(3, True), (SIDE, False), (2 * SIDE + 5, True)])
def test_a_product_by_windows_equals_scipys(n_rows, weighted):
    random, bounds = np.random.default_rng(0), np.array([0, 1, 7, SIDE + 7, 4 * SIDE, 4 * SIDE + 9])
    rows, columns = random.integers(n_rows, size=5000), random.integers(bounds[-1], size=5000)
    rows[:10], columns[:10] = n_rows - 1, [*bounds[:-1], *bounds[1:] - 1]
    matrix = sp.csr_array((random.random(5000), (rows, columns)), shape=(n_rows, bounds[-1]))
    matrix.data[:] = matrix.data if weighted else 1
    block = Csr.from_scipy(matrix)._replace(weights=matrix.data if weighted else np.empty(0))
    u, degrees, found = random.random((bounds[-1], 2)), random.random(n_rows) + 1, np.ones((n_rows, 2))
    windows = [Window(u[first:stop], first) for first, stop in ((0, 7), (7, 4 * SIDE), (4 * SIDE, bounds[-1]))]
    Rows(0, [Tiles.of(block, strip_cuts(bounds))], degrees, Equation(0.5)).spread(windows, found, np.array([1.0, -2]))
    np.testing.assert_allclose(found, 1 + 0.5 * (matrix @ u) / degrees[:, None] * [1, -2])


def test_a_task_reads_only_the_parts_that_its_blocks_touch(make_corpus, tmp_path, monkeypatch):
    chain, read, windows = make_corpus([(page, page + 1) for page in range(99)], block_bytes=400), set(), Files._windows
    monkeypatch.setattr(Files, "_windows", lambda *given: read.add(tuple(given[3])) or windows(*given))
    settings = load_settings({"diffusion": {"plan": "partitioned", "alpha": 0.1}})
    with Engine(Location.of(tmp_path), EngineSettings(workers=4)) as engine:
        rank(engine, chain, settings, Draft.in_scratch(engine.scratch(), "ranks"), [50])
    assert read == {(0, 1), (0, 1, 2), (1, 2, 3), (2, 3)}
