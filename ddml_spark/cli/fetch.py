"""`ddml fetch`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option
lazy from rich.filesize import decimal

from ddml_spark.errors import DdmlError
lazy from ddml_spark.sources.wikimedia.download import download
lazy from ddml_spark.sources.wikimedia.releases import find_release
lazy from ddml_spark.sources.wikimedia.server import Server


def command(
    wiki: Annotated[
        str, Argument(metavar="WIKI", help="As Wikimedia names it: `simplewiki`, `dewiki`, `enwikibooks`.")
    ],
    out: Annotated[str | None, Option(metavar="DIR", help="A local folder; by default `WIKI-DATE`.")] = None,
    date: Annotated[str | None, Option(metavar="YYYYMMDD", help="This dump, not the latest complete one.")] = None,
    sql: Annotated[bool, Option("--sql", help="Add the SQL tables, which hold links that templates make.")] = False,
    contact: Annotated[
        str, Option(envvar="DDML_CONTACT", metavar="EMAIL", help="How the server's keepers can reach you.")
    ] = "",
    mirror: Annotated[str, Option(metavar="URL", help="The server to use.")] = "https://dumps.wikimedia.org",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an older dump once the new is whole.")] = False,
    as_json: Annotated[bool, Option("--json", help="End with the list of files as JSON.")] = False,
) -> None:
    """Download the latest complete dump of a Wikimedia wiki. Run it again to resume."""
    if out and "://" in out:
        raise DdmlError(f"A download can resume only in a local folder. Fetch to one, then copy it to {out}.")
    if not contact and sys.stdin.isatty():
        contact = typer.prompt("Wikimedia asks who is downloading. Your email address or web page", err=True)
    server = Server(mirror, contact)
    release = find_release(server, wiki, date, sql)
    folder = Path(out or f"{wiki}-{release.date}").expanduser()
    files = download(server, release, folder, overwrite)
    if as_json:
        print(json.dumps({"out": str(folder), "date": release.date, "files": [file.name for file in files]}))
    else:
        size = decimal(sum(file.stat().st_size for file in files))
        print(f"Fetched the {release.date} dump of {wiki} to {folder}: {size}, checksums verified")
        print(f"Next: ddml run {shlex.quote(str(folder))} --out {wiki}-results")
