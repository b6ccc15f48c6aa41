"""The manual's shell examples, run page by page among files that have the names they use."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from ddml_spark.kernels.cache_folder import own_folder
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.store.corpus import Corpus

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need the network, a cluster, a JAR or minutes, so the tests of those features cover them.
COVERED_ELSEWHERE = re.compile(
    r"^(make|source|pip|python|spark-submit|ddml (fetch|pack|communities|paper))\b|--categories groups|cutting-plane"
)


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line for line in lines if line and not COVERED_ELSEWHERE.search(line)]


def write_table(path, header, rows):
    separator = "," if path.suffix == ".csv" else "\t"
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in [header.split(), *rows]))


@pytest.fixture(scope="module")
def files(ddml, tmp_path_factory):
    """A generated wiki with a page Honey bee and a category Insects, in each form that the manual mentions."""
    folder = tmp_path_factory.mktemp("manual")
    dump = folder / "wiki.xml.bz2"  # a dump is known by its content, so this one can stay uncompressed
    write_wiki(folder / "plain.xml", pages=200, seed=0)
    ddml("ingest", folder / "plain.xml", "--out", folder / "plain")
    plain = Corpus.open(str(folder / "plain"))
    title, category = plain.names()[0].as_py(), plain.categories().names[0].as_py()
    xml = (
        (folder / "plain.xml")
        .read_text()
        .replace("</namespaces>", '<namespace key="118">Draft</namespace></namespaces>')
    )
    dump.write_text(xml.replace(title, "Honey bee").replace(f"Category:{category}]]", "Category:Insects]]"))
    assert ddml("run", dump, "--out", folder / "run").exit_code == 0

    corpus = Corpus.open(str(folder / "run"))
    names = corpus.names().to_pylist()
    links = [(names[row["src"]], names[row["dst"]]) for row in corpus.table("edges").to_pylist()]
    write_table(folder / "links.csv", "src dst", links)
    write_table(folder / "links.tsv", "src dst", links)
    write_table(folder / "categories.tsv", "name category", [(name, len(name) % 3) for name in names])
    write_table(folder / "labels.tsv", "name label", [(names[1], "a"), (names[2], "b")])
    write_table(folder / "queries.tsv", "name", [names[:1], names[1:2]])
    for kind, suffix in (("docs", "txt"), ("texts", "txt"), ("vault", "md")):
        (folder / kind).mkdir()
        for name, text in zip(names, corpus.text(0).to_pylist(), strict=True):
            (folder / kind / f"{name}.{suffix}").write_text(text)
    (folder / "drafts").mkdir()
    (folder / "drafts" / "Mead.md").write_text("A drink that the Honey bee helps to make.")
    for copy in ("simplewiki.xml.bz2", "simplewiki-20261001", "enwiki-20261001", "drafts.xml"):
        shutil.copy(dump, folder / copy)
    for stage, copy in (
        ("corpus", "new-corpus"),
        *((name, name) for name in ("corpus", "model", "links", "evaluation")),
    ):
        shutil.copytree(folder / "run" / stage, folder / copy)
    return folder


# The test of `evaluate` runs its page, whose shell and Python examples depend on each other.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page.stem != "evaluation"], ids=lambda page: page.name
)
def test_the_examples_run(page, ddml, files, shared_data, tmp_path, monkeypatch):
    if page.stem == "tutorial":
        (tmp_path / "ltgwiki").mkdir()
        shutil.copy(shared_data / "mediawiki-xml" / "smallwiki-latest-pages-articles.xml", tmp_path / "ltgwiki")
    else:
        shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(own_folder()))  # or a new home would mean compiling again
    monkeypatch.setenv("HOME", str(tmp_path))
    for line in commands(page):
        program, *arguments = shlex.split(line, comments=True)
        if program != "ddml":
            subprocess.run(line, shell=True, check=True)
            continue
        if "--out" in arguments:
            # Examples on one page may be alternatives that write the same folder.
            shutil.rmtree(arguments[arguments.index("--out") + 1], ignore_errors=True)
        done = ddml(*arguments)
        assert done.exit_code == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
