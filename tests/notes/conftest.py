import pytest

from tests.tables.conftest import ingested, saved  # noqa: F401


@pytest.fixture
def vault(saved, tmp_path):  # noqa: F811
    """Writes files by their paths, and returns their folder."""

    def write(files):
        for name, content in files.items():
            saved(content, f"vault/{name}")
        return tmp_path / "vault"

    return write
