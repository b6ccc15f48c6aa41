"""`ddml fetch` against a server on loopback that has Wikimedia's layout."""

import bz2
import hashlib
import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from wiki_samples import Contents, export, page

from ddml_spark.sources.wikimedia import server

DUMP = bz2.compress(export(page("Cat", "[[Dog]]"), page("Dog")))
NAME = "testwiki-20260901-pages-articles.xml.bz2"
PATH = f"/testwiki/20260901/{NAME}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requests.append((self.path, self.headers))
        fault = site.faults.pop(0) if site.faults and self.path.endswith(".bz2") else None
        below = {path.removeprefix(self.path).partition("/")[0] for path in site.files if path.startswith(self.path)}
        if isinstance(fault, int) or not below:
            return self.reply(fault or 404, b"", {"Retry-After": site.retry_after})
        if self.path.endswith("/"):
            return self.reply(200, "".join(f'<a href="{name}/">{name}/</a>\n' for name in ("..", *below)).encode())
        body = site.files[self.path][::-1] if fault == "garbled" else site.files[self.path]
        start = 0 if fault == "no ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        status = 416 if start >= len(body) else 206 if start else 200
        return self.reply(status, body[start:], sent=40 if fault == "dropped" else None)

    def reply(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


class Site(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.faults, self.requests = {}, [], []
        self.retry_after = "0"

    def publish_legacy(self, date, status="done", **jobs):
        jobs = {"articlesdump": f"testwiki-{date}-pages-articles.xml.bz2", **jobs}
        facts = {"size": len(DUMP), "sha1": hashlib.sha1(DUMP).hexdigest()}
        listed = {job: {"status": status, "files": {name: facts}} for job, name in jobs.items()}
        self.files[f"/testwiki/{date}/dumpstatus.json"] = json.dumps({"jobs": listed, "version": "0.8"}).encode()
        self.files |= {f"/testwiki/{date}/{name}": DUMP for name in jobs.values()}

    def publish_export(self, date, complete=True):
        folder = f"/other/mediawiki_content_current/testwiki/{date}/xml/bzip2"
        names = [f"testwiki-{date}-{pages}.xml.bz2" for pages in ("p1p9", "p10p19")]
        self.files |= {f"{folder}/{name}": DUMP for name in names}
        if complete:
            sums = "".join(f"{hashlib.sha256(DUMP).hexdigest()}  {name}\n" for name in names)
            self.files[f"{folder}/SHA256SUMS"] = sums.encode()
        return sorted(names)

    def ranges_asked(self):
        return [headers["Range"] for path, headers in self.requests if path.endswith(".bz2")]


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(server, "_FIRST_WAIT_SECONDS", 0)
    with Site() as running:
        thread = threading.Thread(target=running.serve_forever, args=[0.01])
        thread.start()
        running.publish_legacy("20260801")
        running.publish_legacy("20260901")
        yield running
        running.shutdown()
        thread.join()


@pytest.fixture
def fetch(ddml, site, tmp_path):
    def run(*options, wiki="testwiki", contact="keeper@wiki.example"):
        mirror = f"http://127.0.0.1:{site.server_port}"
        return ddml("fetch", wiki, "--mirror", mirror, "--contact", contact, "--out", tmp_path / "dump", *options)

    return run


def fetched(tmp_path):
    return sorted(path.name for path in (tmp_path / "dump").glob("[!.]*"))


def test_the_latest_complete_dump_is_fetched_once_and_can_be_ingested(ddml, site, fetch, tmp_path):
    site.publish_legacy("20261001", status="in-progress")
    site.publish_export("2026-10-01", complete=False)
    site.publish_export("2026-09-01")
    assert "Next: ddml run" in fetch().stdout
    assert json.loads(fetch("--json").stdout)["files"] == fetched(tmp_path) == [NAME]
    assert site.ranges_asked() == [None]
    agents = {headers["User-Agent"] for _, headers in site.requests}
    assert all(agent.startswith("ddml/") and "(keeper@wiki.example)" in agent for agent in agents)
    ddml("ingest", tmp_path / "dump", "--out", tmp_path / "corpus")
    assert Contents.of(tmp_path / "corpus").links == {("Cat", "Dog")}


def test_a_newer_export_replaces_an_older_dump_only_on_request(site, fetch, tmp_path):
    names = site.publish_export("2026-10-01")
    assert fetch("--date", "2026-09-01").exit_code == 0
    (tmp_path / "dump" / "z-notes.txt").write_text("mine")
    assert "--overwrite" in fetch().stderr
    assert fetch("--overwrite").exit_code == 0
    assert fetched(tmp_path) == [*names, "z-notes.txt"]


def test_sql_tables_come_on_request(site, fetch, tmp_path):
    assert "no complete dump of the SQL tables" in fetch("--sql").stderr
    tables = {f"{name}table": f"testwiki-20260901-{name}.sql.gz" for name in ("page", "pagelinks", "imagelinks")}
    site.publish_legacy("20260901", **tables)
    assert fetch("--sql").exit_code == 0
    assert fetched(tmp_path) == [tables["pagetable"], tables["pagelinkstable"], NAME]


def test_articles_and_tables_come_from_one_date(site, fetch):
    site.publish_legacy("20260801", pagetable="testwiki-20260801-page.sql.gz")
    site.publish_export("2026-10-01")
    result = json.loads(fetch("--sql", "--json").stdout)
    assert [result["date"], *(name.split("-")[1] for name in result["files"])] == ["20260801"] * 3


def test_a_date_to_retry_after_is_obeyed(site, fetch, monkeypatch):
    monkeypatch.setattr(server.time, "sleep", (waits := []).append)
    site.retry_after, site.faults = formatdate(time.time() + 300, usegmt=True), [429]
    assert fetch().exit_code == 0
    assert max(waits) == pytest.approx(300, abs=60)


@pytest.mark.parametrize(
    ("faults", "ranges"),
    [
        (["dropped"] * 6, [None, *(f"bytes={40 * n}-" for n in range(1, 7))]),
        (["dropped", "no ranges"], [None, "bytes=40-"]),
        ([429, 503], [None] * 3),
        (["garbled"], [None] * 2),
    ],
)
def test_a_troubled_download_ends_whole(site, fetch, tmp_path, faults, ranges):
    site.faults += faults
    assert fetch().exit_code == 0
    assert (tmp_path / "dump" / NAME).read_bytes() == DUMP
    assert site.ranges_asked() == ranges


def test_an_interrupted_download_is_not_ingested_and_resumes(ddml, site, fetch, tmp_path):
    site.faults += ["dropped", *[503] * 4]
    assert fetch().exit_code == 3
    assert "unfinished download" in ddml("ingest", tmp_path / "dump", "--out", tmp_path / "corpus").stderr
    site.requests.clear()
    assert fetch().exit_code == 0
    assert site.ranges_asked() == ["bytes=40-"]
    (tmp_path / "dump" / NAME).rename(tmp_path / "dump" / f"{NAME}.part")
    assert fetch().exit_code == 0
    assert fetched(tmp_path) == [NAME]


def test_a_wrong_checksum_leaves_no_dump(site, fetch, tmp_path):
    site.files[PATH] = DUMP[:-1] + b"?"
    assert "failed its sha1 checksum" in fetch().stderr
    assert fetched(tmp_path) == [f"{NAME}.part"]


def test_mistakes_are_named(site, fetch, tmp_path):
    assert "--contact" in fetch(contact="").stderr
    assert "is not how Wikimedia names a wiki" in fetch(wiki="en.wikipedia.org").stderr
    assert not site.requests
    assert "has no dump of nowiki" in fetch(wiki="nowiki").stderr
    site.faults.append(403)
    assert "was refused" in fetch().stderr
    site.publish_legacy("20261001", articlesdump="../outside.xml.bz2")
    assert "which no dump has" in fetch().stderr
    assert not (tmp_path / "outside.xml.bz2.part").exists()
