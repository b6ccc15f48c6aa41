import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wiki_samples import DIALECT, MARKS, parsed

from ddml_spark.kernels.wikitext.parse import parse_wikitext
from ddml_spark.kernels.wikitext.titles import CATEGORY, FILE, INVALID, MAIN, OTHER_LANGUAGE, OTHER_WIKI, split_titles
from ddml_spark.sources.mediawiki.site import Site


def articles(links):
    return [title for namespace, title in links if namespace == MAIN]


@pytest.mark.parametrize(
    ("wikitext", "words", "targets"),
    [
        ("A '''[[cat]]s''' and [[dog|''hounds'']].", "A cats and hounds.", ["Cat", "Dog"]),
        ("[[Datei:x.jpg|mini|135px|a [[Cat]]]]", "a Cat", ["Cat"]),
        ("[[Bild:x.PNG|links|hochkant=1.2|135 px|Berlin|alt=A map]] after", "Berlin after", []),
        ("[[File:x.jpg|A caption|thumb|миниатюра]]", "A caption", []),
        ("[[File:x.jpg|\nthumb\n|By [http://a.example the Zoo]]] after", "By the Zoo after", []),
        ("a<!-- [[Hidden]] -->b <nowiki>[[Shown]] &amp;</nowiki>", "ab [[Shown]] &", []),
        ("[[Ca<!-- note -->t]] [[AT&amp;T]] [[Caf%C3%A9|x]]", "Cat AT&T x", ["Cat", "AT&T", "Café"]),
        ("x{{Infobox|a=[[In]]|b={{n|{{{1|y}}}}}\n|}}y", "x y", ["In"]),
        ("Fact.<ref name=a>See [[Book]] {{cite</ref> More<ref name=a/>.", "Fact. More.", ["Book"]),
        ("{{box|<ref>stray }} here</ref>|hidden}}shown", "shown", []),
        ("<math>\\frac{{a}}{[[b]]}</math> holds", "holds", []),
        ("== Life ==\n* one\n#: two\n----\n__NOTOC__three", "Life one two three", []),
        (
            '{| class="x"\n|+ Cap\n|- style="y"\n! scope=col | H1 !! H2\n|-\n| a=b | c || [[D|d]]\n|}',
            "Cap H1 H2 c d",
            ["D"],
        ),
        ("{{start}}\n|-\n| colspan=2 {{yes}}\n| cell\n{{end}}", "cell", []),
        ("<gallery>\nA.jpg|A [[Fox]]\nFile:B.jpg\nC.jpg|alt=x y|The end\n</gallery>", "A Fox The end", ["Fox"]),
        ("See [https://a.example/b?c=d the site], or http://a.example/x.", "See the site, or", []),
        ('a<br/>b H<sub>2</sub>O <span style="color:red">red</span> <tabber>t</tabber>', "a b H2O red t", []),
        ("if x<y and y>z, 1 < 2", "if x<y and y>z, 1 < 2", []),
        ("5&nbsp;km &#233;&#xE9; &bogus; &#xD800; R&D", "5 km éé &bogus; &#xD800; R&D", []),
        ("[[Kategorie:X|key]] [[fr:Chat]] [[:fr:Chat|chat]] [[wikt:cat|cat]]", "chat cat", []),
        ("[[{{name}}|label]] [[#History|below]] [[a\nb]]", "label below a b", []),
        ("-{zh-hans:计算机; zh-hant:電腦}-", "電腦", []),
        ("[[''Mozzetta'']]", "''Mozzetta''", ["''Mozzetta''"]),
    ],
)
def test_text_is_what_a_reader_sees(wikitext, words, targets):
    text, links = parsed(wikitext)
    assert text.split() == words.split()
    assert articles(links) == targets


@pytest.mark.parametrize(
    "broken",
    [
        *("{{Infobox|a=b", "{{{1", "<ref>", "<ref name=x", "<!--", "<nowiki>", "<math>", "<div", "<gallery>", "{| a=b"),
        *("[[Cat", "[[Cat|label", "[[Category:X|", "[[File:x.jpg|thumb|", "[http://a.example", "}}", "]]", "</ref>"),
    ],
)
def test_an_unclosed_construct_leaves_the_prose_after_it(broken):
    text, links = parsed(f"Before {broken}\n\nProse about [[Dog]]s{{{{cn}}}} goes on.<ref>Source</ref> The end")
    assert text.startswith("Before")
    assert text.endswith("Prose about Dogs goes on. The end")
    assert articles(links) == ["Dog"]


def test_a_leading_colon_points_at_a_category_without_joining_it():
    text, _, links, _ = parse_wikitext(pa.array(["[[:Category:X|these]] [[Category:Y]]"]), DIALECT)
    assert text.to_pylist() == ["these"]
    assert list(zip(links.title.to_pylist(), links.leading_colon, strict=True)) == [("X", True), ("Y", False)]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (" new__york\u00a0 city_#Parks", (MAIN, "New york city")),
        ("\u200e:\u202a élan", (MAIN, "Élan")),
        ("Star Trek: Voyager", (MAIN, "Star Trek: Voyager")),
        ("It: Chapter Two", (MAIN, "It: Chapter Two")),
        ("it:Roma", (OTHER_LANGUAGE, "Roma")),
        ("commons:Cats", (OTHER_WIKI, "Cats")),
        (" kATEGORIE _: cats", (CATEGORY, "Cats")),
        ("Category:User:x", (CATEGORY, "User:x")),
        ("image:a.jpg", (FILE, "A.jpg")),
        ("user_talk:bob", (3, "Bob")),
        ("Usertalk:bob", (MAIN, "Usertalk:bob")),
        ("ɐ grows", (MAIN, "Ɐ grows")),
        *((name, (MAIN, name)) for name in ("ß", "საქართველო", "ﬁn", "ⅳ", "😀", "100% sure")),
        *((name, (INVALID, "")) for name in ("a{b", "a%FFb", "é" * 128)),
    ],
)
def test_titles_are_normalised_as_mediawiki_does(target, expected):
    namespaces, titles = split_titles(pa.array([target]), DIALECT.titles)
    assert (namespaces[0], titles[0].as_py()) == expected


def test_capitals_follow_the_wiki():
    targets = pa.array(["istanbul", "image:ilk"])
    assert split_titles(targets, Site(language="tr").title_rules())[1].to_pylist() == ["İstanbul", "İlk"]
    dictionary = Site(case_sensitive=frozenset([MAIN])).title_rules()
    assert split_titles(targets, dictionary)[1].to_pylist() == ["istanbul", "Ilk"]


WORDS = st.text("abcéж猫", min_size=1, max_size=5).map("W{}".format)
LEAVES = WORDS.map(lambda word: (word, [word], [])) | st.tuples(WORDS, WORDS).map(
    lambda pair: ("[[{}|{}]]".format(*pair), [pair[1]], [pair[0]])
)
# Each wrapper, with whether a reader sees its words and whether its links count.
WRAPPERS = [
    ("{{t|k=%s}}", False, True),
    ("{{#tag:ref|%s}}", False, True),
    ("<div class='c'>%s</div>", True, True),
    ("''' %s '''", True, True),
    ("[[File:p.png|thumb|20px|%s]]", True, True),
]


def wrapped(wrapper, children):
    form, visible, linked = wrapper
    words, links = [word for child in children for word in child[1]], [link for child in children for link in child[2]]
    return form % " ".join(child[0] for child in children), words * visible, links * linked


TREES = st.recursive(LEAVES, lambda inner: st.builds(wrapped, st.sampled_from(WRAPPERS), st.lists(inner, min_size=1)))
OUTERMOST = [("%s", True, True), ("<ref>%s</ref>", False, True), ("<!--%s-->", False, False)]


@settings(max_examples=150)
@given(st.lists(st.builds(wrapped, st.sampled_from(OUTERMOST), st.lists(TREES, min_size=1, max_size=3)), max_size=4))
def test_any_nesting_gives_the_words_and_links_it_was_built_from(pieces):
    wikitext, words, targets = wrapped(OUTERMOST[0], pieces)
    text, links = parsed(wikitext)
    assert (text.split(), articles(links)) == (words, targets)


SOUP = st.lists(st.sampled_from(MARKS)).map("".join)


@settings(max_examples=200)
@given(st.lists(SOUP, max_size=4))
def test_broken_markup_gives_valid_text_and_stays_on_its_page(pages):
    text, _, links, _ = parse_wikitext(pa.array(pages, pa.string()), DIALECT)
    text.validate(full=True)
    links.title.validate(full=True)
    alone = [parsed(each) for each in pages]
    assert text.to_pylist() == [each for each, _ in alone]
    assert links.title.to_pylist() == [title for _, found in alone for _, title in found]


@pytest.mark.parametrize("form", ["<x%d>", "<code>%d", "{{Main|%d", "[[a|%d "])
def test_a_page_of_unclosed_marks_is_read_in_one_pass(form):
    """Searching on from each of these would take hours."""
    assert parsed("".join(form % n for n in range(300_000)) + "\n\nend")[0].endswith("end")


def test_nesting_has_no_limit():
    depth = 200_000
    assert parsed("{{a|" * depth + "[[Deep]]" + "}}" * depth + "end") == ("end", [(MAIN, "Deep")])
