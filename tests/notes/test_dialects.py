"""Each case is a small collection, and the page that each link of its note `FROM` leads to."""

import pytest

from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown import Collection, Miss
from ddml_spark.sources.markdown.dialects import configuration_files

BROKEN, OUTSIDE, UNWRITTEN, EXTERNAL = Miss.BROKEN, Miss.OUTSIDE, Miss.UNWRITTEN, Miss.EXTERNAL
BLOCK, NOTION = "60531c23-238e-4748-9b19-27088f9c3771", "0123456789abcdef" * 2


@pytest.fixture
def opened(vault):
    def open_(files, root="", **notes):
        return Collection.open(Location.of(vault(files) / root), load_settings({"notes": notes}))

    return open_


def leads(site, file, expected):
    """A bare address stands for a Markdown link to it."""
    for written, page in expected.items():
        markup = written if written.startswith(("[", "#", "(")) else f"[x]({written})"
        (link,) = site.parse(file, markup.encode()).links
        assert (written, site.resolve(link, file)) == (written, page)


def empty(*files):
    return dict.fromkeys(files, "")


def test_no_configuration(opened):
    files = empty("en/g/Start.md", "de/t/Canvas.md", "en/t/Canvas.md", "old/setup.md", "ovens/_index.md", "x/ovens.md")
    site = opened(files | {"p.md": "---\npermalink: /moved/\naliases: [Kiln]\n---"}, base_urls=["https://a.org/d/"])
    expected = {"[[canvas]]": "en/t/Canvas", "[[de/t/Canvas]]": "de/t/Canvas", "[[kiln]]": "p", "/moved/": "p"}
    expected |= {"../install/setup.md": BROKEN, "../../../up.md": OUTSIDE, "/ovens/": "ovens/_index"}
    expected |= {"https://a.org/d/ovens/": "ovens/_index", "https://a.org/docs/ovens/": EXTERNAL}
    expected |= {'{{< relref "setup.md" >}}': "old/setup", "{% link p.md %}": "p", "a.py": Miss.ATTACHMENT}
    leads(site, "en/g/Start.md", expected)


def test_obsidian(opened):
    files = empty(".obsidian/app.json", "Old/A.md", "Old/Work/Plan.md", "Work/Plan.md", "Node.js.md")
    site = opened(files | {"B.md": "---\naliases: [Bee]\n---"})
    expected = {"[[Work/Plan]]": "Work/Plan", "[[./Work/Plan]]": "Old/Work/Plan", "[[Plan]]": "Old/Work/Plan"}
    leads(site, "Old/A.md", expected | {"[[node.js]]": "Node.js", "[[Bee]]": BROKEN, "b.md": "B", "[[#x]]": EXTERNAL})


def test_logseq(opened):
    files = empty("pages/Herb___Sage.md", "pages/a%3Ab.md", "journals/2021_07_02.md", "logseq/bak/x.md", "old/y.md")
    files |= {"logseq/config.edn": '{;; :hidden ["pages"]\n:hidden ["/old"] :file/name-format :triple-lowbar}'}
    site = opened(files | {"pages/c.md": f"title:: C#\nalias:: Humus, [[a, b]]\n\n- x\n  id:: {BLOCK}\n- alias:: No"})
    assert len(site.names) == 4
    expected = dict.fromkeys(("[[c#]]", "#humus", "[[a, b]]", f"(({BLOCK}))", "[x]([[C#]])"), "pages/c")
    expected |= {"[[herb/sage]]": "pages/Herb___Sage", "[[a:b]]": "pages/a%3Ab", "[[No]]": UNWRITTEN}
    leads(site, "pages/c.md", expected | {"[[Jul 2nd, 2021]]": "journals/2021_07_02"})


def test_notion(ingested, vault):
    files = {f"Glazes {NOTION}.md": "# Glazes: salt and ash", f"Kiln {'f' * 32}.md": f"[g](Glazes%20{NOTION}.md)"}
    found = ingested(vault(files | {f"Clay {'e' * 32}.md": f"<aside>\n[g](https://www.notion.so/G-{NOTION}?p=4)"}))
    assert (list(found.titles.values()), len(found.links)) == (["Clay", "Glazes: salt and ash", "Kiln"], 2)


def test_mkdocs(opened):
    config = "site_url: https://a.org/d/\ndocs_dir: src\nexclude_docs: '*.tmp.md'\nx: !!python/name:os.system\n"
    files = empty("src/index.md", "src/README.md", "src/g/a.md", "src/g/b.md", "src/g/README.md", "src/g/c.tmp.md")
    site = opened(files | {"mkdocs.yml": config + "theme: {language: pt-BR}"}, root="src")
    assert (list(site.names.values()), site.dialect.language) == (["g/README", "g/a", "g/b", "index"], "pt-BR")
    expected = dict.fromkeys(("b.md", "../b/", "/d/g/b/", "https://a.org/d/g/b/#x", "[[b]]"), "g/b")
    expected |= {"..": "g/README", "index.md": BROKEN, "B.md": BROKEN, "b/": BROKEN, "[[bin]]": EXTERNAL}
    leads(site, "g/a.md", expected | {"../../../other/": OUTSIDE})
    assert [file.name for file in configuration_files(site.rules.root)] == ["mkdocs.yml"]


def test_mdbook(opened):
    files = empty("src/g/README.md", "src/g/a.md", "src/b.md", "src/unlisted.md")
    files |= {"src/SUMMARY.md": "- [G](g/README.md)\n  - [A](./g/a.md)\n- [B](b.md)\n- [Draft]()"}
    loose = opened(files, root="src")
    assert list(loose.names.values()) == ["b", "g/README", "g/a", "unlisted"]
    leads(loose, "g/a.md", {"README.md": "g/README", "b.html": "b", "../std/x.html": OUTSIDE})
    site = opened(files | {"book.toml": '[output.html.redirect]\n"/old.html" = "b.html#x"'})
    assert list(site.names.values()) == ["src/b", "src/g/README", "src/g/a"]
    expected = dict.fromkeys(("../b.md", "../b.html", "../old.html"), "src/b")
    leads(site, "src/g/a.md", expected | {"index.md": "src/g/README", "README.md": BROKEN, "b.html": BROKEN})


def test_docusaurus(opened):
    config = "export default {url: 'https://a.org', baseUrl: '/', presets: [['classic', {docs: {path: '../docs',"
    files = {"website/docusaurus.config.ts": config + "x: {path: 'no'}, routeBasePath: 'd'}}]]}"}
    files |= empty("docs/01-g/02-a.mdx", "docs/01-g/index.md", "docs/_part.md", "website/blog/2021-05-06-hi.md")
    files |= {
        "docs/01-g/b.md": "---\nid: bee\n---",
        "docs/c.md": "---\nslug: /x/see\n---",
        "website/src/pages/p.js": "",
    }
    site = opened(files)
    assert len(site.names) == 5
    expected = dict.fromkeys(("bee", "./b.md", "01-g/b.md", "/d/g/bee", "https://a.org/d/g/bee"), "docs/01-g/b")
    expected |= {"b": BROKEN, "../x/see": "docs/c", "/d/g/": "docs/01-g/index", "/p": UNWRITTEN, "./c.md": BROKEN}
    leads(site, "docs/01-g/02-a.mdx", expected | {"/blog/2021/05/06/hi": "website/blog/2021-05-06-hi"})


def test_hugo(opened):
    files = empty("content/o/_index.md", "content/o/A b.md", "content/o/k/index.md", "content/o/k/part.md")
    files |= {"hugo.toml": 'baseURL = "https://a.org/"\n[permalinks]\nposts = "/:year/:slug/"'}
    site = opened(files | {"content/posts/p.md": '+++\ndate = 2020-01-02\nslug = "hi"\naliases = ["/old"]\n+++'})
    assert len(site.names) == 4
    expected = dict.fromkeys(
        ("/2020/hi/", "/old/", '{{< ref "p" >}}', '{{< ref "../posts/p.md" >}}'), "content/posts/p"
    )
    expected |= dict.fromkeys(("..", '{{< relref "/o" >}}', '{{< relref "_index.md" >}}'), "content/o/_index")
    expected |= {"../k/": "content/o/k/index", "/o/a-b/": "content/o/A b", "/posts/p/": BROKEN, "/tags/x/": UNWRITTEN}
    leads(site, "content/o/A b.md", expected | {"/posts/": UNWRITTEN})


def test_hugo_in_two_languages(opened):
    config = {"config/_default/hugo.yaml": "baseURL: https://a.org", "config/_default/languages.fr.toml": ""}
    site = opened(config | empty("content/a.md", "content/a.fr.md", "content/b.md", "content/b.fr.md"))
    expected = dict.fromkeys(('{{< ref "b" >}}', "/b", "/fr/b/"), "content/b.fr")
    leads(site, "content/a.fr.md", expected | {"https://a.org/b/": "content/b"})


def test_hugo_with_mounted_content(opened):
    config = "module: {mounts: [{source: content/en, target: content}, {source: css, target: assets}]}"
    leads(opened({"hugo.yaml": config, "content/en/a.md": ""}), "content/en/a.md", {"/a/": "content/en/a"})


def test_jekyll(opened):
    config = "baseurl: /s\npermalink: pretty\nexclude: [x.md]\ncollections: {docs: {output: true}, data: {}}"
    files = empty("_docs/g/a.md", "_data/no.md", "_site/no.html", "x.md", "about.html", "_drafts/d.md")
    files |= {"_config.yml": config, "_posts/2020-1-02-hi.md": "---\ncategories: A b\nredirect_from: /old/\n---"}
    site = opened(files)
    assert [entry.name for entry in site.directory.entries] == [
        "about",
        "_drafts/d",
        "_posts/2020-1-02-hi",
        "_docs/g/a",
    ]
    expected = dict.fromkeys(("/s/a/b/2020/01/02/hi/", "{% post_url 2020-1-02-hi %}", "/old"), "_posts/2020-1-02-hi")
    expected |= dict.fromkeys(("{{ site.baseurl }}/docs/g/a/", "{% link _docs/g/a.md %}"), "_docs/g/a")
    leads(site, "_docs/g/a.md", expected | {"{% link a.md %}": BROKEN, "../../../about/": "about"})


def test_a_built_site(ingested, vault):
    page = '<html lang="de-AT"><title>{0}</title><nav><a href="/">Home</a></nav><main><h1>{0}</h1><p>{1}</main>'
    files = {name: page.format(name, "Wachs") for name in ("index.html", "b/index.html", "c.html", "genindex.html")}
    files |= {"a.html": page.format("A", '<a href="b/#top">b</a> <a href="old.html">c</a> <a href="no.html">d</a>')}
    files |= {
        "old.html": '<meta http-equiv="Refresh" content="0; URL=c.html">',
        "_static/documentation_options.js": "",
        "a.md": "",
    }
    found = ingested(vault(files))
    assert (found.names, found.links) == (["a", "b/index", "c", "index"], {("a", "b/index"), ("a", "c")})
    assert (found.corpus.language, found.corpus.table("broken_links")["target"].to_pylist()) == ("de", ["no.html"])
