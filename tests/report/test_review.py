"""Looking up pages, deciding on their links and downloading the answers, in a real browser."""

import csv
import shutil

import pytest

COLUMNS = ("src", "dst", "probability", "anchor", "line", "column", "context")
ROWS = [
    ("Honey bee", "Bee", 0.9, "bee", 3, 17, "Like a beetle, a bee flies; the bee hums."),
    ("Beethoven", "Łódź", 0.8, "Łódź", 1, 11, "Not seen: Łódź <b>ever</b>."),
    ("Honey bee", "C++", 0.7, "C++", 9, 1, "C++ models a hive."),
    ("Bee", "Honey bee", 0.1, "honey bees", 2, 5, "See honey bees."),
    ("Honey bee", "Beethoven", 0.95, None, None, None, None),
]


@pytest.fixture
def suggested(tmp_path, make_corpus, write_output):
    def write(rows, pages=(), **more):
        corpus = make_corpus(pages=sorted({*pages, *(name for row in rows for name in row[:2])}))
        shutil.copytree(corpus.location.uri, tmp_path / "run" / "corpus")
        columns = dict(zip(COLUMNS, map(list, zip(*rows, strict=True)), strict=True))
        tables = {"suggestions": columns | {"score": columns["probability"]}, **more}
        write_output(tmp_path / "run" / "suggestions", "suggestions", tables)
        return tmp_path / "run"

    return write


def headings(page):
    return page.locator("article h3").all_text_contents()


def downloaded(page):
    with page.expect_download() as download:
        page.click(".save")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    assert (download.value.suggested_filename, header) == ("decisions.tsv", ["src", "dst", "decision", "anchor"])
    return rows


def test_edits_are_sentences_grouped_by_page_apart_from_related_pages(ddml, opened, suggested):
    page = opened(run := suggested(ROWS))
    assert headings(page) == ["Honey bee", "Beethoven"]
    assert page.locator(".sentence").evaluate_all("all => all.map(each => each.innerHTML)") == [
        "Like a beetle, a <mark>bee</mark> flies; the bee hums.",
        "<mark>C++</mark> models a hive.",
        "Not seen: <mark>Łódź</mark> &lt;b&gt;ever&lt;/b&gt;.",
    ]
    page.click("summary")
    assert page.locator("details .suggestion").inner_text().split() == ["→", "Beethoven", "95%", "Reject"]
    page.select_option(".least", "0")
    assert headings(page) == ["Honey bee", "Beethoven", "Bee"]

    edits, related = ddml("show", run / "suggestions").stdout.split("without words to link")
    assert "Honey bee 3:17 bee Bee 0.900" in " ".join(edits.split())
    assert "0.950" in related
    assert "0.950" not in edits


def test_any_page_can_be_looked_up_and_the_exact_one_comes_first(opened, suggested):
    page = opened(suggested(ROWS, pages=["Jazz", "Beef", "notes/bee"]))
    found = {
        "Bee": ["Bee", "notes/bee", "Honey bee", "Beef", "Beethoven"],
        "lodz": ["Łódź"],
        "Honey_bee": ["Honey bee"],
    }
    for query, pages in (found | {"Mozart": [], "jazz": ["Jazz"]}).items():
        page.fill(".review input", query)
        assert headings(page) == pages
    assert "Nothing is suggested" in page.inner_text("article")


def test_the_box_and_its_rows_agree_after_going_back(opened, suggested):
    page = opened(suggested(ROWS))
    page.fill(".review input", "honey")
    page.click(".suggestion a:text-is('C++')")
    assert (page.input_value(".review input"), headings(page)) == ("C++", ["C++"])
    page.go_back()
    assert (page.input_value(".review input"), headings(page)) == ("honey", ["Honey bee"])
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("article")
    assert (page.input_value(".review input"), headings(page)) == ("honey", ["Honey bee"])


def test_decisions_by_mouse_touch_and_keyboard_survive_a_reload(opened, suggested):
    earlier = {"src": [None], "dst": ["Mozart"], "decision": ["reject"], "anchor": [None]}
    page = opened(suggested(ROWS, decisions=earlier), 390)
    assert page.is_disabled(".save")
    for key in "jar":
        page.keyboard.press(key)
    assert "Łódź" in page.inner_text(".suggestion:focus")
    page.tap(".suggestion:focus .reject")
    page.click(".suggestion:has-text('Łódź') .accept")
    page.reload()
    page.wait_for_selector("article")
    assert page.locator(".review [aria-pressed=true]").all_text_contents() == ["Accept", "Reject", "Accept"]
    page.click(".suggestion:has-text('beetle') .accept")
    assert downloaded(page) == [
        ["", "Mozart", "reject", ""],
        ["Honey bee", "C++", "reject", ""],
        ["Beethoven", "Łódź", "accept", "Łódź"],
    ]
    page.select_option(".state", "open")
    assert page.locator("mark").all_text_contents() == ["bee"]


def test_names_stay_text_in_the_download(opened, suggested):
    guarded = ["=1+1", "-x", "@SUM(A1)", "'Tis", "007", "1e5", "2024-01-05", "March 1", "TRUE"]
    plain = ["42", "Mars 3", "Apollo 11", 'a "b"\tc', "a,=1", "#1 hit", "</script><b id=injected>"]
    page = opened(
        suggested([("Page", name, 0.9 - at / 99, name, 1, 1, name) for at, name in enumerate(guarded + plain)])
    )
    for key in "j" + "a" * len(guarded + plain):
        page.keyboard.press(key)
    cells = [f"'{name}" for name in guarded] + plain
    assert downloaded(page) == [["Page", cell, "accept", cell] for cell in cells]
    assert page.locator("#injected").count() == 0


def test_results_without_anchors_are_related_pages(opened, small_run):
    page = opened(small_run)
    assert headings(page) == ["Honey", "Rose"]
    assert page.locator(".suggestion").first.text_content() == '→ Bee88%mentions "bees"Reject'


def test_a_review_is_applied_to_the_notes_and_does_not_come_back(ddml, opened, tmp_path):
    notes, run, decisions = tmp_path / "notes", tmp_path / "run", tmp_path / "decisions.tsv"
    notes.mkdir()
    texts = {"Draft": "We met on March 1 at the kiln.\r\nThe glaze ran.\r\n", "Anvil": "See [[Bellows]]."}
    for name, text in (dict.fromkeys(("March 1", "Kiln", "Glaze", "Bellows"), "[[Anvil]]") | texts).items():
        (notes / f"{name}.md").write_bytes(text.encode())
    assert ddml("run", notes, "--out", run).exit_code == 0
    page = opened(run)
    page.fill(".review input", "Draft")
    for anchor, answer in {"March 1": ".accept", "kiln": ".reject", "glaze": ".accept"}.items():
        page.locator(".suggestion", has=page.locator(f"mark:text-is('{anchor}')")).locator(answer).click()
    with page.expect_download() as download:
        page.click(".save")
    download.value.save_as(decisions)
    assert ddml("apply", run, "--decisions", decisions).exit_code == 0
    assert (notes / "Draft.md").read_bytes() == b"We met on [[March 1]] at the kiln.\r\nThe [[Glaze|glaze]] ran.\r\n"

    (notes / "Anvil.md").write_text("See [[Bellows]], near the kiln.")
    assert ddml("run", notes, "--decisions", decisions, "--out", run, "--overwrite").exit_code == 0
    page = opened(run)
    page.select_option(".least", "0")
    assert page.locator(".edits .sentence").all_text_contents() == ["See Bellows, near the kiln."]
    page.click(".edits .reject")
    assert sorted(downloaded(page)) == [
        ["Anvil", "Kiln", "reject", ""],
        ["Draft", "'March 1", "accept", "'March 1"],
        ["Draft", "Glaze", "accept", "glaze"],
        ["Draft", "Kiln", "reject", ""],
    ]
