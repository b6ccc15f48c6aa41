import os
import shutil

import pyarrow as pa
import pytest
from playwright.sync_api import sync_playwright

from ddml_spark.engine.location import Location
from ddml_spark.report.page import write_report
from ddml_spark.store.output import Draft

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a folder's report offline. No report may log an error or ask for another file."""
    complaints = []
    context = browser.new_context(offline=True, has_touch=True)

    def open_report(folder, width=1200):
        file = tmp_path / "report.html"
        write_report(Location.of(folder), Location.of(file))
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("pageerror", "console"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: request.url == file.as_uri() or complaints.append(request.url))
        page.goto(file.as_uri())
        page.wait_for_selector("body:not([aria-busy])")
        return page

    yield open_report
    context.close()
    assert complaints == []


@pytest.fixture
def write_output():
    """Stores tables, given as dicts of columns, as an output of two parts a table."""

    def write(folder, kind, tables, **facts):
        out = Draft.in_scratch(Location.of(folder), kind)
        for name, columns in tables.items():
            rows = pa.table(columns)
            out.part(name, 0).write_table(rows[: len(rows) // 2])
            out.part(name, 1).write_table(rows[len(rows) // 2 :])
        out.record(**facts)
        out.seal()
        return folder

    return write


@pytest.fixture
def small_run(tmp_path, make_corpus, write_output):
    """A corpus of four pages, with results whose every row is known."""
    corpus = make_corpus(
        links=[("Bee", "Honey"), ("Bee", "Rose"), ("Rose", "Honey"), ("Ant", "Bee")],
        categories=[("Bee", "Garden"), ("Rose", "Garden"), ("Ant", "Garden"), ("Honey", "Food")],
        redirects=[("Honeybee", "Bee")],
        block_bytes=1,
    )
    run = tmp_path / "run"
    shutil.copytree(corpus.location.uri, run / "corpus")
    inputs = [str(run / "corpus")]
    suggestions = {
        "src": ["Ant", "Honey", "Honey", "Rose"],
        "dst": ["Rose", "Bee", "Rose", "Bee"],
        "score": [-1.0, 2.0, -2.0, 1.0],
        "probability": [0.27, 0.88, 0.12, 0.73],
        "reason": [None, 'mentions "bees"', "shares words", 'mentions "Bée"'],
    }
    links = {
        "category": ["Garden"] * 3 + ["Outdoors"],
        "src": ["Bee", "Rose", "Ant", "Bee"],
        "dst": ["Rose", "Ant", "Bee", "Rose"],
        "score": [2.0, 1.0, -1.0, 0.5],
        "predicted": [True, True, False, True],
    }
    write_output(run / "suggestions", "suggestions", {"suggestions": suggestions}, inputs=inputs)
    write_output(run / "links", "links", {"links": links}, inputs=inputs)
    return run


@pytest.fixture(scope="session")
def demo_run(ddml, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "run"
    done = ddml("demo", "--out", folder)
    assert done.exit_code == 0, done.stderr
    return folder
