import pytest

from ddml_spark.engine import hashing
from ddml_spark.engine.location import Location


@pytest.mark.parametrize("size", [1, 9, 10, 11, 35])
def test_every_byte_counts_however_a_file_is_cut(tmp_path, monkeypatch, size):
    monkeypatch.setattr(hashing, "_PIECE_BYTES", 10)
    monkeypatch.setattr(hashing, "_READ_BYTES", 3)
    contents = [bytes(at == changed for at in range(size)) for changed in range(-1, size)] + [b""]
    for number, content in enumerate([*contents, contents[0]]):
        (tmp_path / f"{number:02}").write_bytes(content)
    found = list(hashing.checksums(Location.of(tmp_path).walk()).values())
    assert len(set(found)) == len(contents)
    assert found[0] == found[-1]
