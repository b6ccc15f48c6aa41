"""Turns cells as they were found into checked keys, numbers and vectors."""

from collections import Counter
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import contiguous
from ddml_spark.sources.tables.columns import NUMBERS, Kind
from ddml_spark.sources.tables.numbers import entries, is_text, parse_numbers
from ddml_spark.sources.tables.source import Piece
from ddml_spark.sources.tables.spelling import standard

_LARGEST = float(np.finfo(np.float32).max)


def _is_list(values: pa.Array) -> bool:
    return isinstance(values.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _empty(values: pa.Array) -> pa.Array:
    return pc.equal(pc.binary_length(values), 0).fill_null(True) if is_text(values) else values.is_null()


@dataclass
class Cleaner:
    """Cleans the tables of one piece, and counts the rows that it leaves out."""

    piece: Piece
    kind: Kind
    dropped: Counter[str] = field(default_factory=Counter)

    def clean(self, raw: pa.Table) -> pa.Table:
        key_roles = [role for role in raw.column_names if role not in (*NUMBERS, "vector", "text", "type")]
        if "category" in key_roles and _is_list(raw["category"]):
            raw = _exploded(raw, "category")
        for role in key_roles:
            raw = raw.set_column(raw.column_names.index(role), role, self._keys(contiguous(raw[role]), role))
        raw = self._without_gaps(raw, key_roles)
        columns = {role: raw[role] for role in key_roles}
        for role in set(key_roles) & {*self.kind.optional, *self.kind.may_be_empty}:
            columns[role] = pc.if_else(_empty(raw[role]), None, raw[role])
        for role in set(raw.column_names) & set(NUMBERS):
            columns[role] = self._checked(self._numbers(contiguous(raw[role]), role), role, raw)
        if "text" in raw.column_names:
            columns["text"] = self._cast(raw["text"], pa.large_string(), "text").fill_null("")
        if "type" in raw.column_names:
            columns["type"] = _is_undirected(contiguous(raw["type"]))
        if "vector" in raw.column_names:
            columns["vector"] = self._vectors(raw)
        return pa.table({role: columns[role] for role in self.kind.roles if role in columns})

    def _keys(self, values: pa.Array, role: str) -> pa.Array:
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if pa.types.is_floating(values.type):
            # pandas turns an integer column with a gap into floats.
            values = pc.if_else(pc.is_nan(values), None, values)
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return self._cast(values, pa.int64(), role)
        return standard(values if is_text(values) else self._cast(values, pa.string(), role))

    def _cast(self, values: pa.Array, wanted: pa.DataType, role: str) -> pa.Array:
        try:
            return values.cast(wanted)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise DdmlError(f"{self.piece.location}: cannot read the {role} column as {wanted} ({error}).") from None

    def _without_gaps(self, table: pa.Table, key_roles: list[str]) -> pa.Table:
        """Blank rows go silently. Rows that lack a key, and headers repeated by joining files, are counted."""
        needed = [role for role in key_roles if role in {*self.kind.required, "graph"} - {*self.kind.may_be_empty}]
        gaps = [_empty(table[role]) for role in needed]
        if gaps and pc.any(lacking := reduce(pc.or_, gaps)).as_py():
            blank = reduce(pc.and_, map(_empty, table.columns))
            for role, gap in zip(needed, gaps, strict=True):
                self._count(f"{self.kind.name} rows with an empty {role}", pc.and_not(gap, blank))
                blank = pc.or_(blank, gap)
            table = table.filter(pc.invert(lacking))
        if len(self.piece.header) > 1 and pc.any(same := pc.equal(table[0], self.piece.header[0])).as_py():
            repeated = pc.and_(same, pc.equal(table[1], self.piece.header[1]))
            self._count("repeated header rows", repeated)
            table = table.filter(pc.invert(repeated))
        return table

    def _count(self, reason: str, rows: pa.Array) -> None:
        self.dropped += Counter({reason: pc.sum(rows).as_py() or 0})

    def _numbers(self, values: pa.Array, role: str) -> np.ndarray:
        """Float64, with NaN for an empty cell."""
        if is_text(values):
            values = parse_numbers(values, self.piece, role)
        if not pa.types.is_integer(values.type):
            values = self._cast(values, pa.float64(), role)
        return values.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)

    def _checked(self, numbers: np.ndarray, role: str, rows: pa.Table) -> np.ndarray:
        lowest = -_LARGEST if role == "score" else 0
        faults = np.flatnonzero(~((numbers >= lowest) & (numbers <= _LARGEST)))
        if len(faults):
            value = numbers[faults[0]]
            cause = (
                "empty or NaN"
                if np.isnan(value)
                else f"negative ({value:g})"
                if value < 0
                else f"too large ({value:g})"
            )
            raise self._fault(rows, faults[0], f"{role} is {cause}. Correct it or delete the row")
        return numbers

    def _fault(self, rows: pa.Table, at: int, cause: str) -> DdmlError:
        keys = [rows[role][at].as_py() for role in ("src", "dst", "name", "word") if role in rows.column_names]
        return DdmlError(f"{self.piece.location}: in the row of {', '.join(map(repr, keys))} the {cause}.")

    def _vectors(self, rows: pa.Table) -> pa.Array:
        """From a list, a Spark ML vector, a string of numbers, or a column for each dimension."""
        columns = [contiguous(rows[at]) for at in rows.schema.get_all_field_indices("vector")]
        first = columns[0]
        if len(rows) == 0:
            return pa.array([], pa.list_(pa.float32()))
        if pa.types.is_struct(first.type) and first.type.get_field_index("values") >= 0:
            first = self._dense(first)
        elif len(columns) == 1 and is_text(first):
            first = entries(first, self.piece)
        if _is_list(first):
            lengths = pc.list_value_length(first).fill_null(0).to_numpy()
            if len(odd := np.flatnonzero((lengths != lengths[0]) | (lengths == 0))):
                raise self._fault(rows, odd[0], f"vector has {lengths[odd[0]]} numbers, and the first {lengths[0]}")
            matrix = self._numbers(first.flatten(), "vector entry").reshape(len(rows), -1)
        else:
            matrix = np.column_stack([self._numbers(column, "vector entry") for column in columns])
        if len(faults := np.flatnonzero(~(np.abs(matrix) <= _LARGEST).all(axis=1))):
            raise self._fault(rows, faults[0], "vector has an entry that is empty, NaN or infinite")
        return pa.FixedSizeListArray.from_arrays(matrix.astype(np.float32).ravel(), matrix.shape[1]).cast(
            pa.list_(pa.float32())
        )

    def _dense(self, vectors: pa.StructArray) -> pa.Array:
        if vectors.field("indices").null_count < len(vectors):
            raise DdmlError(
                f"{self.piece.location} holds sparse Spark vectors. "
                "Convert them with pyspark.ml.functions.vector_to_array."
            )
        return vectors.field("values")


def _is_undirected(types: pa.Array) -> pa.Array:
    """Gephi's column of that name. Other programs' hold other things."""
    types = types.dictionary_decode() if pa.types.is_dictionary(types.type) else types
    if not is_text(types):
        return pa.repeat(False, len(types))
    return pc.is_in(pc.ascii_lower(types), pa.array(["undirected", "mutual"], types.type))


def _exploded(table: pa.Table, role: str) -> pa.Table:
    """A row for each item of a list column."""
    lists = contiguous(table[role])
    return table.drop_columns(role).take(pc.list_parent_indices(lists)).append_column(role, lists.flatten())
