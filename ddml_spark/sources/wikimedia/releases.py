"""The latest complete dump of a wiki, in either of the two layouts that Wikimedia publishes.

Content File Exports:  other/mediawiki_content_current/WIKI/2026-10-01/xml/bzip2/, complete once it has SHA256SUMS
Legacy dumps:          WIKI/20261001/, whose dumpstatus.json gives the state and the files of each job
"""

import json
import re
from typing import NamedTuple

from ddml_spark.errors import DdmlError, PlatformError
from ddml_spark.sources.wikimedia.server import Server

_EXPORTS = "other/mediawiki_content_current"
_ARTICLE_JOBS = ("articlesdump", "articlesmultistreamdump")
_TABLE_JOBS = (
    "pagetable",
    "redirecttable",
    "pagelinkstable",
    "categorylinkstable",
    "linktargettable",
    "pagepropstable",
)
_DATED_FOLDER = re.compile(r'href="(\d{4}-?\d\d-?\d\d)/?"')
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{64}) [ *](?:\S*/)?(\S+\.xml\.bz2)\s*$", re.MULTILINE)
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class RemoteFile(NamedTuple):
    folder: str
    name: str
    algorithm: str
    digest: str


class Release(NamedTuple):
    date: str  # YYYYMMDD
    files: list[RemoteFile]


def find_release(server: Server, wiki: str, date: str | None = None, sql: bool = False) -> Release:
    """The articles, and with `sql` the link tables, all from the given date or the latest complete one."""
    if not re.fullmatch(r"[a-z][a-z0-9_]+", wiki):
        raise DdmlError(f"{wiki!r} is not how Wikimedia names a wiki. Write it like simplewiki, dewiki or enwikibooks.")
    legacy, exports = _dated_folders(server, wiki, date), _dated_folders(server, f"{_EXPORTS}/{wiki}", date)
    if not legacy and not exports:
        raise DdmlError(
            f"{server.url} has no dump of {wiki}{f' from {date}' if date else ''}. "
            "A wiki's name is its language and its project, as in simplewiki, dewiki or enwikibooks."
        )
    days = sorted({*legacy, *exports}, reverse=True)
    offers = (Release(day, _files(server, legacy.get(day), exports.get(day), sql)) for day in days)
    if not (release := next((offer for offer in offers if offer.files), None)):
        raise DdmlError(
            f"{server.url} has no complete dump of the {'SQL tables and the ' if sql else ''}articles of {wiki}. "
            "Try again later, or another --date or --mirror."
        )
    if odd := [file.name for file in release.files if not _PLAIN_NAME.fullmatch(file.name)]:
        raise PlatformError(f"{server.url} lists a file called {odd[0]!r}, which no dump has. Try another --mirror.")
    return release


def _dated_folders(server: Server, parent: str, date: str | None) -> dict[str, str]:
    names = _DATED_FOLDER.findall(server.text(f"{parent}/") or "")
    folders = {name.replace("-", ""): f"{parent}/{name}" for name in names}
    return {day: folder for day, folder in folders.items() if date is None or day == date.replace("-", "")}


def _files(server: Server, legacy: str | None, export: str | None, sql: bool) -> list[RemoteFile]:
    """One day's files, or none unless all are complete. Legacy articles win, as they leave out talk and user pages."""
    jobs = _jobs(server, legacy) if legacy else {}
    tables = _legacy_tables(jobs) if sql else []
    if sql and not tables:
        return []
    articles = _legacy_articles(jobs) or (_exported_articles(server, export) if export else [])
    return articles + tables if articles else []


def _exported_articles(server: Server, folder: str) -> list[RemoteFile]:
    lines = _CHECKSUM_LINE.findall(server.text(f"{folder}/xml/bzip2/SHA256SUMS") or "")
    return [RemoteFile(f"{folder}/xml/bzip2", name, "sha256", digest) for digest, name in lines]


def _legacy_articles(jobs: dict[str, list[RemoteFile]]) -> list[RemoteFile]:
    files = next((jobs[job] for job in _ARTICLE_JOBS if jobs.get(job)), [])
    return [file for file in files if "-index" not in file.name]


def _legacy_tables(jobs: dict[str, list[RemoteFile]]) -> list[RemoteFile]:
    """A dump from before `linktarget` lacks that job, and needs none."""
    tables = [jobs[job] for job in _TABLE_JOBS if job in jobs]
    return [file for files in tables for file in files] if all(tables) and "pagetable" in jobs else []


def _jobs(server: Server, folder: str) -> dict[str, list[RemoteFile]]:
    """The files of each job, or none while it is unfinished."""
    try:
        jobs = json.loads(server.text(f"{folder}/dumpstatus.json") or '{"jobs": {}}')["jobs"]
        return {
            name: [RemoteFile(folder, file, "sha1", facts["sha1"]) for file, facts in job["files"].items()]
            if job["status"] == "done"
            else []
            for name, job in jobs.items()
            if name in (*_ARTICLE_JOBS, *_TABLE_JOBS)
        }
    except ValueError, KeyError, TypeError:
        # The file is rewritten while its dump runs, and checksums arrive after the files do.
        return {}
