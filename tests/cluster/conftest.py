import os
from pathlib import Path

import pytest

from ddml_spark.engine import filesystems
from ddml_spark.sources.generated_wiki import write_wiki
from tests.cluster.servers import BRIEF, IN_BLOCKS, WEED, object_store, standalone


def installed(path, what):
    """`make test-all` installs what the cluster tests need beside Python."""
    if not (path and Path(path).exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed: run `make test-all`")
    return Path(path)


@pytest.fixture(scope="session")
def dump(tmp_path_factory):
    path = tmp_path_factory.mktemp("wiki") / "wiki.xml"
    write_wiki(path, pages=300, seed=3)
    return path


@pytest.fixture(scope="session")
def local_run(ddml, dump, tmp_path_factory):
    """The main job on threads, which every other way of running it must match."""
    out = tmp_path_factory.mktemp("local") / "run"
    done = ddml("run", dump, *BRIEF, "--out", out)
    assert done.exit_code == 0, done.stderr
    return out


@pytest.fixture(scope="session")
def run_in_blocks(ddml, dump, tmp_path_factory):
    out = tmp_path_factory.mktemp("blocks") / "run"
    done = ddml("run", dump, *BRIEF, *IN_BLOCKS, "--set=engine.workers=3", "--out", out)
    assert done.exit_code == 0, done.stderr
    return out


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with standalone(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A store with the bucket s3a://ddml. This process takes on the environment that reaches it."""
    weed = installed(WEED, "SeaweedFS")
    with object_store(weed, tmp_path_factory.mktemp("s3"), "ddml") as store, pytest.MonkeyPatch.context() as patch:
        for name, value in store.env.items():
            patch.setenv(name, value)
        filesystems.connect.cache_clear()
        yield store
