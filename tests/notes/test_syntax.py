import re
import time
import tracemalloc
from itertools import compress
from urllib.parse import unquote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ddml_spark.sources.html import parse_page
from ddml_spark.sources.markdown import parse_markdown
from ddml_spark.sources.markdown.dialects import Dialect, Docusaurus, MdBook
from ddml_spark.sources.markdown.front_matter import front_matter_of
from ddml_spark.sources.markdown.outline import OUTLINE
from ddml_spark.sources.markdown.parse import parse_unplaced
from ddml_spark.sources.markdown.places import placed
from ddml_spark.sources.markdown.source import Source
from ddml_spark.sources.markdown.syntax import SITE, VAULT
from ddml_spark.sources.note import BrokenNote

MDX = Docusaurus.syntax
SYNTAXES = [VAULT, SITE, OUTLINE, MDX, MdBook.syntax, Dialect().syntax_of("a.mdx")]


def targets(note):
    return [link.target for link in note.links]


def prose(note):
    return [note.text.encode()[start:stop].decode() for start, stop, _, _ in note.prose]


@pytest.mark.parametrize(
    "body",
    [
        "`[[A]]` and ``a ` [b](B.md) #c``",
        "~~~~\n~~~\n[[A]]\n~~~~",
        "- ```sh\n  [[A]]\n  ```",
        "> ```\n> [[A]]",
        "<!-- [[A]]\n\n```\n#c -->\n\n%% [[B]] %%",
        "%%\n[[A]]\n```\nx\n```\n\n#c\n%%",
        "Code:\n\n    #include m[[A]]",
        "\\[[A]\\] \\#c C# issue #12 $[[A]]$",
        "# Heading\n[a][1] ![alt](A.png)",
        "{% comment %}\n[[A]]\n\n{% endcomment %} {{< highlight go >}} #c {{< /highlight >}}",
    ],
)
def test_what_is_neither_a_link_nor_a_tag(body):
    note = parse_markdown(body + "\n\n[[Real]]")
    assert (targets(note), note.tags) == (["Real"], [])


@pytest.mark.parametrize(
    ("syntax", "body", "found"),
    [
        (VAULT, "50%% of [[A]]\n\nis `%%` [[B]] or 20%%", ["A", "B"]),
        (VAULT, "${{a}^2}$ [[A]] ${b^{2}}$", ["A"]),
        (SITE, "%% [a](A) %%", ["A"]),
        (VAULT, "The [firing\nguide], [b].\n\n> [firing guide]: A\n\n[b]:\n  B", ["A", "B"]),
        (VAULT, "---\nup: '[[A|a]]'\nsee: '[b](B.md)'\n---\n[[1]](c.md) ![[D#x]]", ["A", "B.md", "c.md", "D#x"]),
        (VAULT, '+++\n[[menu.main]]\nname = "x"\n+++\n', []),
        (SITE, '!!! note "Title"\n\n    [a](A)\n\n    === "Tab"\n        [b](B)\n\n            [code](C)', ["A", "B"]),
        (SITE, '<div markdown="1">\n[a](A)\n</div>\n\n<p>\n[no](N) <a href="B">b</a></p>', ["A", "B"]),
        (SITE, '[a]({{< relref "a b.md#x" >}}) [b]({{< ref path="b" >}}#y)', ["ref:a b.md#x", "ref:b#y"]),
        (SITE, "[a]({{ site.baseurl }}{% link\nA.md %}) [b]({% post_url 2020-b %})", ["link:A.md", "post:2020-b"]),
        (SITE, "[a]({{ 'a/' | relative_url }}) [b]({{ site.repo }}/issues)", ["/a/", "tpl:/issues"]),
        (MDX, "import A from './a'\n\n<Tabs x={{a: '>'}}>\n    <Tab>\n\n        [a](A)\n\n</Tab></Tabs>", ["A"]),
        (MDX, '{/* [no](N)\n\n*/} <Link to="/b">b</Link>\n:::tip\n[c](C)\n:::', ["/b", "C"]),
        (MdBook.syntax, "[[a]] {{#include [b](B)}}\n\n[a]: A", ["A"]),
        (OUTLINE, "tags:: A, [[B c]]\n\n## H\n\t- #D #[[E f]] [g]([[G h]])", ["A", "B c", "D", "E f", "[G h]"]),
        (OUTLINE, "- {{embed [[A]] }} {{query [[N]]}}\n- #+BEGIN_QUERY\n  [[N]]\n  #+END_QUERY", ["A"]),
    ],
)
def test_the_links_of_each_dialect(syntax, body, found):
    assert targets(parse_markdown(body, syntax)) == found


@pytest.mark.parametrize(
    ("body", "tags"),
    [
        ("x #किताब, #🐝 #a/b. #2020 (#no) [#no](a)", ["किताब", "🐝", "a/b"]),
        ("---\ntags: clay #no\n---", ["clay"]),
        ("---\ntags: clay glaze\n---", ["clay", "glaze"]),
        ("---\ntags: salt glaze, clay\n---", ["salt glaze", "clay"]),
        ("---\ntags: [salt glaze]\n---", ["salt glaze"]),
        ('+++\r\ntags = ["hive"]\r\n+++\r\n', ["hive"]),
    ],
)
def test_tags(body, tags):
    note = parse_markdown(body)
    assert note.every("tags") + note.tags == tags


@pytest.mark.parametrize(
    ("syntax", "markup"),
    [
        *((VAULT, each) for each in ("`no`", "$no$", "[no]", "[no *no* no][no]", "[no](a)", "![no](a)", "[[no]]")),
        *((VAULT, each) for each in ("<http://no>", "http://no/_no_no", "www.no.org", "no@no.org", "#no", ":no:")),
        *((VAULT, each) for each in ("<kbd>no</kbd>", "<a href=a>no</a>", "<img alt=no>", "%%no%%", "{: .no}")),
        *((VAULT, each) for each in ("\n# no\n", "\n<div>\nno\n</div>\n\n", "\n```\nno\n```\n", "^no\n", "[^no]")),
        *((SITE, each) for each in ("{{ no }}", "{{< a no >}}", "{{< a >}}no\n\nno{{< /a >}}", "\\\\( no \\\\)")),
        *((SITE, each) for each in ('\n\n!!! no "no"\n', "\n:::no no\n", "\n<div>\n{{ a }}\nno\n\nno\n</div>\n\n")),
        *((MDX, each) for each in ("{no}", "<A no='no'>no\n\n     no\n</A>", "\n\nexport const no = 1\n\n")),
        *((OUTLINE, each) for each in ("\nno:: no [[a]] no\n", "{{no no}}", "#no")),
    ],
)
def test_what_is_no_prose(syntax, markup):
    assert " ".join(prose(parse_markdown(f"one {markup} two", syntax))).split() == ["one", "two"]


def test_blocks_are_lines_of_the_text():
    note = parse_markdown("# T *u*\n\nsoft\nbreak &amp; \\*\n\n- a\n  - b\n\n| c | d |\n|-|-|\n\n> [!tip] ==e==")
    assert (note.title, note.text) == ("T u", "T u\nsoft break & *\na\nb\nc\nd\n e")


COMMONMARK = [
    *("plain words", "[one](a.md)", '[*two*](<b c.md> "title")', "[three](d_(e).md#part)", "[four\nlines](f%20g.md)"),
    *("[five][ref]", "[ref]", "[![badge](i.png)](h.md)", "`[code](x.md)`", "\\[not](x.md)", "[bracket [six]](k.md)"),
    *("\n\n```\n[fenced](x.md)\n```\n\n", "\n\n> quoted [seven](j.md)\n\n", "\n\n## Heading\n\n", "**bold** &amp; \\_"),
    *("\n- item\n  - ```\n    x\n", "\n\n    indented\n\n", "\n1. é 蜂 𝔘\n", "a\\\nb", "&#x41;&nosuch;"),
]
DIALECTS = [
    *(
        "[[a|שָׁלוֹם]]",
        "![[b]]",
        "%% é\n\n%%",
        "%%",
        "#किताब",
        "{{< a >}}",
        "{{< /a >}}",
        '[c]({{< ref "é" >}})',
        "{",
        "}",
    ),
    *(
        '\n!!! note "é"\n    ',
        "\n<A b={1}>\n\n\t\t",
        "</A>",
        "\n\t- ",
        "\nk:: v\n",
        "<b>",
        "\n<p><a href='é'>x</a>\n\n",
    ),
    *("\n| a | b\\|c |\n|-|-|\n", "$x$", "http://é", "\n---\n", "\u2028", "\x1a", "\0", "\ufeff", "[^1]", "\n[^1]: "),
]
NOTES = st.tuples(
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["", "---\ntitle: é\nup: '[[a]]'\n---\n", '+++\ntitle = "蜂"\n+++\n']),
    st.lists(st.sampled_from([*COMMONMARK, *DIALECTS, " ", "\n", "\n\n"]) | st.text(max_size=5), max_size=20).map(
        "".join
    ),
).map("".join)


@given(st.lists(st.sampled_from(COMMONMARK), max_size=10))
def test_links_and_words_agree_with_another_parser(snippets):
    body = " ".join(snippets) + "\n\n[ref]: r.md\n"
    tokens = [each for block in MarkdownIt().parse(body) for each in block.children or [block]]
    note = parse_markdown(body, MdBook.syntax)
    assert list(map(unquote, targets(note))) == [unquote(each.attrs["href"]) for each in tokens if "href" in each.attrs]
    shown = "".join(each.content for each in tokens if each.type in ("text", "code_inline"))
    assert "".join(note.text.split()) == "".join(shown.split())


@settings(max_examples=400, derandomize=True, deadline=None)
@example("]({% comment %}", "\n", MdBook.syntax)
@example("[[a\n]]", "\n", OUTLINE)
@example("a\n    !!! b", "\n", VAULT)
@given(NOTES, st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(SYNTAXES))
def test_each_span_and_link_is_the_source_at_its_place(written, line_ending, syntax):
    written = written.replace("\n", line_ending)
    note, lines = parse_markdown(written, syntax), written.removeprefix("\ufeff").split("\n")
    for words, (_, _, line, column) in zip(prose(note), note.prose, strict=True):
        assert lines[line - 1].startswith(words, column - 1)
    assert (note.prose[1:, 0] >= note.prose[:-1, 1]).all()
    for link in note.links:
        assert "\n".join(lines[link.line - 1 :]).startswith(link.markup, link.column - 1)
        assert link.start < link.stop <= len(note.text.encode()) or link.start == link.stop == -1


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(NOTES, st.sampled_from(SYNTAXES)), max_size=5))
def test_notes_have_the_same_places_together_as_alone(notes):
    unplaced = [parse_unplaced(each := Source(text), front_matter_of(each.text), syntax)[1] for text, syntax in notes]
    together = placed(unplaced)
    for number, alone in enumerate(placed([each]) for each in unplaced):
        assert together.prose[together.prose_notes == number].tolist() == alone.prose.tolist()
        own = together.link_notes == number
        assert list(compress(zip(*together.links, strict=True), own)) == list(zip(*alone.links, strict=True))
        assert together.markup[own].tolist() == alone.markup.tolist()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(COMMONMARK), max_size=10))
def test_links_on_all_the_words_of_prose_change_nothing_else(snippets):
    body = " ".join(snippets) + "\n\n[ref]: r.md\n"
    note, lines = parse_markdown(body), body.split("\n")
    for words, (_, _, line, column) in reversed(list(zip(prose(note), note.prose, strict=True))):
        linked = re.sub(r"(?<= )[a-z]+(?= |$)", r"[\g<0>](new)", words)
        lines[line - 1] = lines[line - 1][: column - 1] + linked + lines[line - 1][column - 1 + len(words) :]
    edited = MarkdownIt().render("\n".join(lines))
    assert re.sub('<a href="new">([a-z]+)</a>', r"\1", edited) == MarkdownIt().render(body)


@pytest.mark.parametrize(
    "opener", ["[", "[[", "[a](", "<a ", "{#a", "{{", "{% comment %}", "[a]: ", "> ", "- ", "k:: "]
)
def test_unclosed_markup_is_quick_and_leaves_the_rest_readable(opener):
    started = time.process_time()
    for syntax in (VAULT, OUTLINE, MDX):
        assert targets(parse_markdown(opener * 10_000 + "\n\nsee [[Real]]", syntax)) == ["Real"]
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    "written",
    [
        "<div>" * 2000,
        "</div>" * 2000 + "<div></b>" * 2000,
        "<p>" + "".join(f"<b id={i}>" for i in range(900)) + "<p>x" * 10_000,
        "[[a]] " * 100_001,
    ],
    ids=["deep", "mismatched", "reopened", "links"],
)
def test_past_a_limit_a_note_is_refused(written):
    with pytest.raises(BrokenNote):
        parse_markdown(written)


def test_a_long_tag_takes_little_memory():
    tracemalloc.start()
    parse_markdown("#" + "蜂" * 100_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 << 20


def test_a_web_page_is_its_own_content():
    note = parse_page(
        '<meta charset="cp1252"><title>Site</title><div id="menu"><a href="m">menu</a></div><h1>Café<a class='
        '"headerlink" href="#">¶</a></h1><p>Some\n <b>wax</b>, <a href="b">bees</a> <code>x</code><pre>y</pre>'
        "<script>z</script><footer>end</footer>".encode("cp1252")
    )
    assert (note.title, note.text, prose(note)) == ("Café", "Café\nSome wax, bees x", ["Some ", "wax", ", "])
    assert (note.links, note.prose[:, 2:].any()) == ([("b", "html", 16, 20, True, 0, 0, "")], False)
