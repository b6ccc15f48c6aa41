import os

import pytest

from ddml_spark.engine.location import Location
from ddml_spark.store.manifest import write_manifest


@pytest.fixture
def vault(tmp_path):
    for name in ("vault/z.md", "vault/work/b.md", "vault/.trash/old.md", "beside/c.md", "unrelated/d.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("four")
    return tmp_path / "vault"


def walked(folder):
    return {file.relative_to(Location.of(folder)): size for file, size in Location.of(folder).walk().items()}


def test_a_file_counts_once_and_under_its_real_name_whatever_links_to_it(vault):
    links = {"self": ".", "up": "..", "a": "work", "a.md": "z.md", "loop": "loop", "dead": "gone", "more": "../beside"}
    for name, target in links.items():
        (vault / name).symlink_to(target)
    assert walked(vault) == {"more/c.md": 4, "work/b.md": 4, "z.md": 4}
    assert [file.name for file in Location.of(vault / "**" / "[bc].md").glob()] == ["c.md", "b.md"]


def test_hidden_folders_are_never_entered(vault, monkeypatch):
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: entered.append(os.path.basename(path)) or scandir(path))
    assert list(walked(vault)) == ["work/b.md", "z.md"]
    assert entered == ["vault", "work"]


def test_a_file_whose_name_is_not_utf8_can_be_read(vault):
    (vault / os.fsdecode(b"caf\xe9.md")).write_text("coffee")
    assert [file.read_bytes() for file in Location.of(vault / "caf*").glob()] == [b"coffee"]
    assert sorted(walked(vault).values()) == [4, 4, 6]


def test_an_output_inside_its_source_is_no_part_of_it(vault):
    write_manifest(Location.of(vault / "run"), {"kind": "run"})
    (vault / "run" / "report.html").write_text("")
    (vault / "work" / "manifest.json").write_text('{"name": "A web app"}')
    assert list(walked(vault)) == ["work/b.md", "work/manifest.json", "z.md"]
