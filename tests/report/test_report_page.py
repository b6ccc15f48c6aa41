import json
import shutil
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pytest

from ddml_spark.report import charts
from ddml_spark.report.listings import MOST_ROWS


@pytest.mark.parametrize("width", [1200, 390])
def test_a_real_run_shows_every_figure_within_the_screen(opened, demo_run, width):
    page = opened(demo_run, width)
    captions = set(page.locator("figcaption").all_text_contents())
    assert captions >= {"Degrees", "The learned M", "Convergence", "ROC", "True", "Predicted"}
    assert page.locator("#quality .panel:visible figure:has-text('Precision and recall') polyline").count() > 2
    assert page.locator("#topics li").count() == charts.MOST_CELLS
    assert page.locator("#quality tbody tr:first-child th").all_text_contents() == ["ddml"] * 3
    topic = page.locator("#topics li").first.inner_text().split()[:2]
    assert page.locator(".heat text .wide").first.text_content().rstrip("…") in " ".join(topic)
    scale = "Math.hypot(text.getCTM().a, text.getCTM().b)"
    sizes = f"texts => texts.map(text => parseFloat(getComputedStyle(text).fontSize) * {scale})"
    assert min(page.locator("svg:visible text").evaluate_all(sizes)) >= 10
    assert page.locator("#suggestions article").count() == page.locator("#ranks tbody tr").count() == 10
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("#links .chooser button").nth(1).click()
    assert [panel.is_visible() for panel in page.locator("#links .panel").all()[:2]] == [False, True]


def test_predicted_links_are_marked_and_listed_once(opened, small_run):
    page = opened(small_run)
    assert page.locator("#links tbody tr").all_text_contents() == ["RoseAntnew", "BeeRoseexists"]
    legend = page.locator("#links .legend li").all_text_contents()
    assert legend == ["1 true and predicted", "1 missed", "1 true and predicted", "1 not in the corpus"]


@pytest.mark.parametrize("page_url", ["https://wiki.example/wiki/", "javascript:void 0//"])
def test_titles_stay_text(opened, make_corpus, write_output, tmp_path, page_url):
    names = [
        "</script><b id=injected>",
        '"><img id=injected src=x>',
        "<!--<script>",
        "a&amp;b ?#%",
        "{{ 7 }}",
        "W" * 250,
    ]
    corpus = make_corpus(links=list(pairwise(names)), categories=[(name, names[0]) for name in names])
    shutil.copytree(corpus.location.uri, tmp_path / "run" / "corpus")
    manifest = tmp_path / "run" / "corpus" / "manifest.json"
    manifest.write_text(json.dumps(corpus.manifest | {"wiki": names[0], "page_url": page_url}))
    links = {
        "category": names[:1] * 6,
        "src": names,
        "dst": names[::-1],
        "score": -np.arange(6.0),
        "predicted": [True] * 6,
    }
    write_output(tmp_path / "run" / "links", "links", {"links": links})
    write_output(
        tmp_path / "run" / "features", "features", {"topics": {"topic": [0] * 6, "word": names, "weight": [1.0] * 6}}
    )
    page = opened(tmp_path / "run", 360)
    assert page.locator("#injected").count() == 0
    assert page.locator("h1").text_content() == names[0]
    assert sorted(page.locator("#links tbody td:first-child").all_text_contents()) == sorted(names)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    addresses = [
        link.evaluate("a => [a.pathname, a.search, a.hash]") for link in page.locator("td:first-child a").all()
    ]
    expected = [["/wiki/" + name.replace(" ", "_"), "", ""] for name in names] if page_url.startswith("https") else []
    assert sorted(list(map(unquote, address)) for address in addresses) == sorted(expected)


def test_the_report_of_a_huge_result_stays_small(opened, write_output, tmp_path):
    ids = np.arange(300_000) + 2**60
    ranks = {
        "query": [""] * len(ids),
        "name": ids,
        "score": 1 / (1 + np.arange(len(ids))),
        "rank": 1 + np.arange(len(ids)),
    }
    page = opened(write_output(tmp_path / "ranks", "ranks", {"ranks": ranks}))
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert f"leaves out {300_000 - MOST_ROWS:,} of the 300,000 rows" in page.locator("#ranks").text_content()
    page.press("#ranks .more", "Enter")
    assert page.locator("#ranks td.page").all_text_contents() == list(map(str, ids[:60]))
    assert page.locator("#ranks tr:focus td.page").text_content() == str(ids[10])


def test_a_run_shows_its_ranks_and_each_pages_nearest(ddml, opened, small_run, write_output):
    ranks = {"query": ["", ""], "name": ["Honey", "Bee"], "score": [0.6, 0.4], "rank": [1, 2]}
    related = {"query": ["Ant", "Ant", "Bee"], "name": ["Bee", "Rose", "Ant"], "score": [3.0, 2, 1], "rank": [1, 2, 1]}
    write_output(small_run / "ranks", "ranks", {"ranks": ranks})
    write_output(small_run / "related", "ranks", {"ranks": related})
    page = opened(small_run)
    assert page.locator("#ranks td.page").all_text_contents() == ["Honey", "Bee"]
    assert page.locator("#related td").all_text_contents() == ["Ant", "Bee · Rose", "Bee", "Ant"]
    shown = json.loads(ddml("show", small_run, "--table", "related", "--page", "Ant", "--json").stdout)
    assert [row["name"] for row in shown] == ["Bee", "Rose"]


def test_the_command_leaves_outputs_and_other_files_alone(ddml, small_run):
    assert ddml("report", small_run).exit_code == ddml("report", small_run).exit_code == 0
    assert "Missing links" in (small_run / "report.html").read_text(encoding="utf-8")
    assert ddml("report", small_run / "links", small_run / "suggestions").exit_code == 0
    assert all(word in (small_run / "links.html").read_text(encoding="utf-8") for word in ("Missing links", "Degrees"))
    assert "--overwrite" in ddml("report", small_run / "links").stderr
    assert "does not exist" in ddml("report", small_run / "nowhere").stderr


def test_points_lie_at_their_ticks():
    series = {"a": ([0, 1, 10, 1000], [5, 0.0, 0.4, np.nan]), "none": ([], [])}
    chart = charts.line_chart("", charts.Axis("x", log=True), charts.Axis("y"), series)
    x, y = ({tick.label: tick.at for tick in ticks} for ticks in (chart.x_ticks, chart.y_ticks))
    (line,) = chart.lines
    assert line.points.split()[1:] == [f"{x['1']:g},{y['0']:g}", f"{x['10']:g},{y['0.4']:g}"]
    assert y["0.4"] < y["0"]


def test_lines_that_coincide_share_one_name():
    series = {"a": ([0, 1], [0, 1]), "b": ([0, 1], [1, 0]), "c": ([0, 1], [0, 1])}
    chart = charts.line_chart("", charts.Axis("x"), charts.Axis("y"), series)
    assert [line.name for line in chart.lines] == ["a = c", "b"]


def test_a_large_diagonal_leaves_the_rest_their_colours():
    drawn = charts.heat_map(np.array([[100, 1], [-2, 50.0]]), ["a", "b"], diagonal_apart=True)
    assert drawn.strengths.tolist() == [[1, 0.5], [1, 0.5]]
