"""Each link is written as the collection writes its own, and changes nothing else."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ddml_spark.config import Settings
from ddml_spark.stages.apply import Applying, open_suggestions
from ddml_spark.store.corpus import Corpus
from tests.keeping.conftest import contents, places_of, write_suggestions

HUGO = {"hugo.toml": 'baseURL = "https://example.org/"'}
JEKYLL = {"_config.yml": "permalink: pretty"}
OBSIDIAN = {".obsidian/app.json": "{}"}
LOGSEQ = {"logseq/config.edn": "{}"}
MKDOCS = {"mkdocs.yml": "site_name: x"}


@pytest.mark.parametrize(
    ("config", "folder", "own", "written"),
    [
        ({}, "", "", "[wild roses](../plants/rose.md)"),
        ({}, "", "[[tulip]]", "[[rose|wild roses]]"),
        ({}, "", "[[plants/tulip|x]]", "[[plants/rose|wild roses]]"),
        ({}, "", "[x](../plants/tulip#care)", "[wild roses](../plants/rose)"),
        ({}, "", '[x](/plants/tulip.md "A title")', "[wild roses](/plants/rose.md)"),
        ({}, "", "[x][t]\n\n[t]: ../plants/tulip.html", "[wild roses](../plants/rose.html)"),
        ({}, "", "[[tulip]] [x](../plants/tulip.md) [y](../plants/tulip.md)", "[wild roses](../plants/rose.md)"),
        (OBSIDIAN, "", "", "[[rose|wild roses]]"),
        (OBSIDIAN, "", "[x](tulip.md)", "[wild roses](rose.md)"),
        (LOGSEQ, "pages/", "", "[wild roses]([[rose]])"),
        (MKDOCS, "docs/", "[x](../../plants/tulip/)", "[wild roses](../../plants/rose/)"),
        (HUGO, "content/", "", '[wild roses]({{< relref "/plants/rose.md" >}})'),
        (HUGO, "content/", '[x]({{% ref "tulip#care" %}})', '[wild roses]({{% ref "rose" %}})'),
        (HUGO, "content/", "[x](/plants/tulip/)", "[wild roses](/plants/rose/)"),
        (JEKYLL, "", "", "[wild roses]({% link plants/rose.md %})"),
        (
            JEKYLL,
            "",
            "[x]({{ '/plants/tulip/' | relative_url }})",
            "[wild roses]({{ '/plants/rose/' | relative_url }})",
        ),
        (JEKYLL, "", "[x]({{ site.baseurl }}/plants/tulip/)", "[wild roses]({{ site.baseurl }}/plants/rose/)"),
    ],
)
def test_the_style_is_the_collections_own(ddml, vault, suggested, config, folder, own, written):
    notes = {"animals/bee": "It likes wild roses.", "animals/ant": own, "plants/rose": "", "plants/tulip": ""}
    root = vault(config | {f"{folder}{name}.md": text for name, text in notes.items()})
    out = suggested(root, (f"{folder}animals/bee", f"{folder}plants/rose", "wild roses"))
    assert ddml("apply", out, "--min-probability", 0.5).exit_code == 0
    assert (root / f"{folder}animals/bee.md").read_text() == f"It likes {written}."


@pytest.mark.parametrize(
    ("own", "source", "dst", "words", "edited"),
    [
        ("[[Ant]]", "A Rose.", "Rose", "Rose", "A [[Rose]]."),
        ("[[Ant|ant]]", "A rose.", "Rose", "rose", "A [[Rose|rose]]."),
        ("[[ant]]", "A rose.", "Rose", "rose", "A [[rose]]."),
        ("[[Ant]]", "| a |\n|---|\n| roses |", "Rose", "roses", "| a |\n|---|\n| [[Rose\\|roses]] |"),
        ("[[Ant]]", "Far roses.", "far/Ant", "roses", "Far [[far/Ant|roses]]."),
        ("[[Ant]]", "In C sharp.", "C#", "C sharp", "In [C sharp](C%23.md)."),
        ("[[Ant]]", "Use either.", "a|b [c]", "either", "Use [either](a%7Cb%20%5Bc%5D.md)."),
        ("[x](Ant.md)", "See Łódź.", "Łódź (city)", "Łódź", "See [Łódź](Łódź%20%28city%29.md)."),
        ("[x](<./Ant.md>)", "See one.", "a b", "one", "See [one](<./a b.md>)."),
        ("[x](Ant.md)", "A rose(red).", "Rose", "rose", "A [rose](Rose.md)(red)."),
        ("[x](Ant.md)", "Oh!rose", "Rose", "rose", None),
        ("[x](Ant.md)", "A \\rose", "Rose", "rose", None),
        ("[x](Ant.md)", "**rose**s", "Rose", "rose", None),
    ],
)
def test_awkward_names_and_neighbours(ddml, vault, suggested, own, source, dst, words, edited):
    root = vault({"Bee.md": source, "Ant.md": "", "Wasp.md": own, f"{dst}.md": ""})
    done = ddml("apply", suggested(root, ("Bee", dst, words)), "--min-probability", 0.5)
    assert (root / "Bee.md").read_text() == (edited or source)
    assert done.exit_code == (edited is None)
    assert ("Bee.md:1: " in done.stderr) == (edited is None)


def test_a_books_readme_is_linked_as_the_index_that_it_becomes(ddml, vault, suggested):
    summary = "- [A](a.md)\n- [B](b/README.md)"
    root = vault({"book.toml": "", "src/SUMMARY.md": summary, "src/a.md": "See bees.", "src/b/README.md": ""})
    ddml("apply", suggested(root, ("src/a", "src/b/README", "bees")), "--min-probability", 0)
    assert (root / "src/a.md").read_text() == "See [bees](b/index.md)."


NAMES = ["rose", "Honey bee", "deep/er/Łódź", "deep/C#", "f(x) [1]", "other/rose"]
_SUMMARY = "".join(f"- [x](<{name.replace('#', '%23')}.md>)\n" for name in NAMES)
DIALECTS = {
    "markdown": ({}, "{}"),
    "obsidian": (OBSIDIAN, "{}"),
    "logseq": (LOGSEQ, "pages/{}"),
    "notion": ({}, "{} " + "0123456789abcdef" * 2),
    "mkdocs": (MKDOCS, "docs/{}"),
    "mdbook": ({"book.toml": "", "src/SUMMARY.md": _SUMMARY}, "src/{}"),
    "docusaurus": ({"docusaurus.config.js": "", "docs/_part.md": ""}, "docs/{}"),
    "hugo": (HUGO, "content/{}"),
    "jekyll": (JEKYLL, "{}"),
}
_WORDS = [
    "rose",
    "bee",
    "żółw",
    "蜂",
    "*bee*",
    "**a rose**",
    "`bee`",
    "(bee)",
    "bee!",
    "&amp;",
    "[[rose]]",
    "[x](rose.md)",
]
_BLOCKS = ["{}", "{}\n{}", "# {}", "- {}\n- {}", "> {}", "1. {}", "| a | b |\n|---|---|\n| {} | {} |", "```\n{}\n```"]
phrases = st.lists(st.sampled_from(_WORDS), min_size=1, max_size=5).map(" ".join)
blocks = st.builds(str.format, st.sampled_from(_BLOCKS), phrases, phrases)
notes = st.builds(
    lambda mark, body, ending: (mark + "\n\n".join(["A bee.", *body])).replace("\n", ending),
    st.sampled_from(["", "\ufeff"]),
    st.lists(blocks, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
)


def rendered(note):
    """By another parser, with no links. Each generator would fill in its calls first."""
    source = re.sub(r"\]\((?:\{.*?\}|\[\[.*?\]\])\)", "](x)", note.decode("utf-8-sig"))
    source = re.sub(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]", r"\1", source)
    return re.sub(r"</?a\b[^>]*>", "", MarkdownIt("commonmark").enable("table").render(source))


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=4, phases=[Phase.generate])
@given(texts=st.lists(notes, min_size=len(NAMES), max_size=len(NAMES)), random=st.randoms(use_true_random=True))
def test_random_links_are_all_that_changes(ddml, engine, ingested, tmp_path, dialect, texts, random):
    (config, pattern), root = DIALECTS[dialect], Path(tempfile.mkdtemp(dir=tmp_path)) / "notes"
    # Logseq knows a page by its title alone, which can hold no bracket.
    names = [pattern.format(name) for name in (NAMES[:4] if dialect == "logseq" else NAMES)]
    for file, text in (config | {f"{name}.md": text for name, text in zip(names, texts, strict=False)}).items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_bytes(text.encode())
    old, before, rows = ingested(root), contents(root), []
    ddml("ingest", root, "--out", root.parent / "corpus")
    corpus = Corpus.open(root.parent / "corpus")
    assert corpus.manifest["dialect"] == dialect
    for src in names:
        places = list(places_of(corpus, src, "(?:a )?rose|bee|żółw|蜂"))
        targets = [dst for dst in names if dst != src and (src, dst) not in old.links]
        chosen = zip(random.sample(targets, len(targets)), random.sample(places, len(places)), strict=False)
        rows += [(src, dst, random.random(), *place) for dst, place in chosen]
    suggestions = open_suggestions(str(write_suggestions(corpus, rows, root.parent / "suggestions")))
    # The second round meets the columns that the first has shifted.
    for least in (0.6, 0.2):
        (applying := Applying(engine, suggestions, Settings(), None, least)).in_place()
        assert not list(applying.failures())
    new, after = ingested(root), contents(root)
    assert new.links == old.links | {(src, dst) for src, dst, probability, *_ in rows if probability >= 0.2}
    assert new.text == old.text
    for file, content in before.items():
        rest = iter(after[file])
        assert all(byte in rest for byte in content)
        assert rendered(after[file]) == rendered(content)
