"""A fuzzing run over the dump readers, with bounds checks compiled in, under a cap on time and memory.

It measures time, so pytest leaves it alone.

python tests/wiki/fuzz_parsers.py [--rounds N] [--seed N]
"""

import argparse
import faulthandler
import os
import random
import resource
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

FOLDER = tempfile.TemporaryDirectory()
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": FOLDER.name}

import pyarrow as pa  # noqa: E402
from test_cirrus_dumps import LINES  # noqa: E402
from test_sql_dumps import LAYOUTS  # noqa: E402
from test_xml_dumps import PETS  # noqa: E402
from wiki_samples import DIALECT, MARKS, spans_of  # noqa: E402

from ddml_spark.config import load_settings  # noqa: E402
from ddml_spark.engine.location import Location  # noqa: E402
from ddml_spark.engine.runner import Engine  # noqa: E402
from ddml_spark.errors import DdmlError  # noqa: E402
from ddml_spark.kernels.wikitext.parse import parse_wikitext  # noqa: E402
from ddml_spark.sources.mediawiki import is_dump, read_dumps  # noqa: E402

XML = '<page> </page> <revision> </revision> <text> </text> <title> </title> <redirect <! <![CDATA[ ]]> --> < > &# / "'
SQL = "( ) , ; ' \\ 0x NULL _binary 1 - ` ("
SQL_STATEMENTS = ["\n", " ", "\nCREATE TABLE `t` (", "\nINSERT INTO `page` VALUES ", "\nINSERT INTO `page` ("]
FILES = {
    "w.xml": (PETS, XML.split()),
    "w.sql": (LAYOUTS["whole database"]["db.sql"], [*SQL.split(), *SQL_STATEMENTS]),
    "w.json": (LINES, [*'{}[]",:\n\\', "null", "1"]),
}
MOST_SECONDS, MOST_BYTES = 300, 4 << 30  # for one input, compiling included; of private memory
SETTINGS = load_settings({"wiki": {"allow_truncated": True}})


def parse(wikitext):
    signal.alarm(MOST_SECONDS)
    text, _, links, _ = parse_wikitext(pa.array([wikitext]), DIALECT)
    text.validate(full=True)
    links.title.validate(full=True)


def read(engine, name, content):
    """A file may be refused, but only with a message."""
    signal.alarm(MOST_SECONDS)
    location = Location.of(Path(FOLDER.name) / name)
    location.write_bytes(content)
    with suppress(DdmlError):
        for split in read_dumps(engine, [location], SETTINGS).splits if is_dump(location) else ():
            list(split())
    engine.clear_scratch()


def growth(work, size):
    """How many times as long an input takes when it is eight times as large."""

    def seconds(n):
        started = time.process_time()
        work(n)
        return time.process_time() - started

    ratio = seconds(8 * size) / max(seconds(size), 1e-3)
    return ratio if ratio < 16 else min(seconds(8 * size) for _ in range(3)) / max(seconds(size), 1e-3)


def fuzz_wikitext(draw, rounds):
    for _ in range(100 * rounds):
        parse("".join(draw.choices(draw.sample(MARKS, 6), k=draw.randrange(40))))
    for _ in range(rounds):
        spans_of("".join(draw.choices(draw.sample(MARKS, 12), k=60)))
        first, second = ("".join(draw.choices(MARKS, k=draw.randint(1, 4))) for _ in range(2))
        yield growth(lambda n, a=first, b=second: parse(a * n + b * n), 4000), (first, second)


def fuzz_files(draw, rounds, engine):
    for name, (content, marks) in FILES.items():
        for number in range(rounds):
            at, noise = draw.randrange(len(content)), "".join(draw.choices(marks, k=draw.randint(1, 3))).encode()
            start, end = content[:at], content[at + draw.choice([0, 1, 9, len(content)]) :]
            read(engine, name, start + draw.choice([noise, draw.randbytes(1), b""]) + end)
            if number % 10 == 0:
                yield growth(lambda n, f=name, a=start, b=noise, c=end: read(engine, f, a + b * n + c), 8000), noise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    faulthandler.register(signal.SIGALRM, chain=True)  # shows where a compiled loop hangs, and ends the run
    draw = random.Random(arguments.seed)
    with Engine(Location.of(FOLDER.name)) as engine:
        for name, (content, _) in FILES.items():
            read(engine, name, content)
        ratios = [*fuzz_wikitext(draw, arguments.rounds), *fuzz_files(draw, arguments.rounds, engine)]
    worst, cause = max(ratios, key=lambda each: each[0])
    print(f"No crash. At 8 times the size, the time grew at most {worst:.1f}-fold, by repeating {cause!r}.")
    raise SystemExit(worst >= 16)


if __name__ == "__main__":
    main()
