"""Streaming the rows of MediaWiki's tables out of a SQL file, with columns found by name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.dumps.sql_rows import FINISHED, MALFORMED, NOT_A_NUMBER, SKIP, TITLE, read_rows
from ddml_spark.kernels.scanning import byte_array
from ddml_spark.sources.mediawiki.files import BATCH_BYTES, MAX_RECORD_BYTES, DumpFile

# For each table, the columns that matter and what they are called here. The first names the page.
COLUMNS = {
    "page": {"page_id": "id", "page_namespace": "namespace", "page_title": "title", "page_is_redirect": "is_redirect"},
    "redirect": {"rd_from": "id", "rd_namespace": "namespace", "rd_title": "title", "rd_interwiki": "interwiki"},
    "linktarget": {"lt_id": "id", "lt_namespace": "namespace", "lt_title": "title"},
    "pagelinks": {"pl_from": "id", "pl_namespace": "namespace", "pl_title": "title", "pl_target_id": "target"},
    "categorylinks": {"cl_from": "id", "cl_to": "title", "cl_target_id": "target"},
    "page_props": {"pp_page": "id", "pp_propname": "title"},
}
_ENOUGH = {
    "page": [{"namespace", "title", "is_redirect"}],
    "redirect": [{"namespace", "title"}],
    "linktarget": [{"namespace", "title"}],
    "pagelinks": [{"namespace", "title"}, {"target"}],
    "categorylinks": [{"title"}, {"target"}],
    "page_props": [{"title"}],
}
_NAME = rb'(?:[`"]?\w+[`"]?\.)?[`"]?(?P<%s>[\w$-]+)[`"]?'
_DEFINITIONS = rb"(?:'[^'\n]*'|(?!\n\s?CREATE )[^;]){0,65536}+"
_STATEMENT = re.compile(
    rb"CREATE TABLE (?:IF NOT EXISTS )?" + _NAME % b"created" + rb"\s*\((?P<definitions>" + _DEFINITIONS + rb");"
    rb"|(?:INSERT|REPLACE) +(?:IGNORE +)?INTO " + _NAME % b"filled" + rb"\s*(?:\((?P<listed>[^()]{0,4096})\))?\s*VALUES"
    rb"|/\*!\d+ ALTER TABLE \S{1,200} (?P<keys>DISABLE|ENABLE) KEYS",
    re.IGNORECASE,
)
_STATEMENT_START = re.compile(rb"\n[ \t]*(?=[CIRcir/])")
_LONGEST_OPENING = 1 << 17
_BRACKETED = re.compile(rb"\([^()]*\)|'[^']*'")
_KEY_WORDS = {"primary", "unique", "key", "index", "constraint", "fulltext", "foreign", "check"}


def table_of(name: bytes, columns: Sequence[str]) -> str | None:
    """Which of MediaWiki's tables this is. A wiki may prefix their names, and its extensions reuse their columns."""
    for table, known in COLUMNS.items():
        if name.lower().endswith(table.encode()) and next(iter(known)) in columns:
            return table if len(name) == len(table) or _has_enough(table, columns) else None
    return None


def _has_enough(table: str, columns: Sequence[str]) -> bool:
    return any(needed <= set(map(COLUMNS[table].get, columns)) for needed in _ENOUGH[table])


def first_table(head: bytes) -> tuple[bytes, list[str]]:
    """The name and columns of the first table that a file creates."""
    created = next((match for match in _STATEMENT.finditer(head) if match["created"]), None)
    return (created["created"], _column_names(created["definitions"])) if created else (b"", [])


def _column_names(definitions: bytes) -> list[str]:
    names = re.findall(r"(?:^|,)[^\w,]*(\w+)", _BRACKETED.sub(b"", definitions).decode(errors="replace").lower())
    return [name for name in names if name not in _KEY_WORDS]


@dataclass(frozen=True)
class _Insert:
    table: str
    opening: bytes
    numbers: list[str]
    roles: np.ndarray


@dataclass
class SqlReader:
    """Passes once over a file, which may hold any number of tables."""

    dump: DumpFile
    created: dict[bytes, list[str]] = field(default_factory=dict)  # each table's columns, by its name in the file
    is_cut_off: bool = False
    _filled: dict[str, bytes] = field(default_factory=dict)  # the name in the file of each table that had rows
    _insert: _Insert | None = None  # the statement whose rows come next
    _rows_promised: bool = False  # mysqldump brackets a table's rows with DISABLE KEYS and ENABLE KEYS

    def batches(self) -> Iterator[tuple[str, pa.Table]]:
        """(table, rows), where the rows have the columns that COLUMNS names."""
        pending = bytearray(b"\n")
        for piece in self.dump.pieces(range(self.dump.size)):
            pending += piece
            if len(pending) >= BATCH_BYTES:
                yield from self._consume(pending, at_end=False)
                if len(pending) > MAX_RECORD_BYTES:
                    raise self.dump.too_large("row")
        yield from self._consume(pending, at_end=True)
        self.is_cut_off = bool(self._insert or self._rows_promised)
        if self.is_cut_off:
            self.dump.cut_off()

    def _consume(self, pending: bytearray, at_end: bool) -> Iterator[tuple[str, pa.Table]]:
        """Reads all the whole rows and statements, and leaves the rest."""
        sql, at = bytes(pending), 0
        last_start = len(sql) if at_end else len(sql) - _LONGEST_OPENING
        while True:
            if insert := self._insert:
                rows = read_rows(byte_array(sql)[at:], insert.roles, insert.opening)
                at += rows.end
                if rows.outcome == MALFORMED:
                    shown = sql[at : at + 80].decode(errors="replace").strip()
                    raise self.dump.damaged(f"the row {shown!r} does not fit the columns of `{insert.table}`")
                yield insert.table, self._table(insert, rows.numbers, rows.titles)
                if rows.outcome != FINISHED:
                    break
                self._insert = None
            elif not (line := _STATEMENT_START.search(sql, at, max(last_start, at))):
                at = max(at, last_start - 1)
                break
            elif statement := _STATEMENT.match(sql, line.end()):
                at = statement.end()
                self._begin(statement)
            else:
                at = line.end()
        del pending[:at]

    def _begin(self, statement: re.Match[bytes]) -> None:
        if statement["keys"]:
            self._rows_promised = statement["keys"].upper() == b"DISABLE"
        elif statement["created"]:
            self.created[statement["created"]] = _column_names(statement["definitions"])
        elif statement["listed"] or statement["filled"] in self.created:
            columns = self.created.get(statement["filled"], [])
            columns = _column_names(statement["listed"]) if statement["listed"] else columns
            self.created.setdefault(statement["filled"], columns)
            if table := table_of(statement["filled"], columns):
                if (other := self._filled.setdefault(table, statement["filled"])) != statement["filled"]:
                    raise DdmlError(
                        f"{self.dump.location} holds both `{other.decode()}` and `{statement['filled'].decode()}`, "
                        "so it may hold two wikis. Dump only the tables of one prefix."
                    )
                self._insert = self._planned(table, columns, statement[0])
        else:
            raise DdmlError(
                f"{self.dump.location} has rows for `{statement['filled'].decode()}` but no CREATE TABLE, so the order "
                "of their columns is unknown. Dump the table again with its definition."
            )

    def _planned(self, table: str, columns: list[str], opening: bytes) -> _Insert:
        names = [COLUMNS[table].get(column) for column in columns]
        if not _has_enough(table, columns):
            raise DdmlError(
                f"The table `{table}` in {self.dump.location} has the columns {', '.join(columns)}, "
                f"but MediaWiki's has {', '.join(COLUMNS[table])}. Dump the whole table."
            )
        numbers = [name for name in names if name not in (None, "title")]
        roles = [TITLE if name == "title" else numbers.index(name) if name else SKIP for name in names]
        return _Insert(table, opening, list(map(str, numbers)), np.array(roles))

    def _table(self, insert: _Insert, numbers: np.ndarray, titles: pa.Array) -> pa.Table:
        columns = dict(zip(insert.numbers, numbers.T, strict=True))
        for name, values in columns.items():
            if name != "interwiki" and (values == NOT_A_NUMBER).any():
                raise self.dump.damaged(f"a row of `{insert.table}` has text where its {name} should be a number")
        try:
            titles.validate(full=True)
        except pa.ArrowInvalid:
            # MediaWiki has cut overlong titles in the middle of a character.
            raw = titles.view(pa.large_binary()).to_pylist()
            titles = pa.array([title.decode(errors="replace") for title in raw], pa.large_string())
        absent = {name: np.zeros(len(titles), np.int64) for name in COLUMNS[insert.table].values()}
        return pa.table(absent | columns | {"title": titles})
