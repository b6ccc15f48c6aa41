"""The columns of each kind of table, and the names that users give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.errors import DdmlError, did_you_mean

NUMBERS = ("weight", "count", "score")
NUMERIC = frozenset({*NUMBERS, "vector"})
_DECISION = ("src", "dst", "decision")


@dataclass(frozen=True)
class Kind:
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    by_name: tuple[str, ...] = ()  # optional, and found only in a header
    may_be_empty: tuple[str, ...] = ()  # required columns in which a gap is null, and does not cost the row
    checked: bool = False  # its names must be in a corpus, so a header taken for a row cannot pass unnoticed
    needs_rows: bool = True

    @property
    def roles(self) -> tuple[str, ...]:
        return (*self.required, *self.optional, *self.by_name, "graph")

    @property
    def positional(self) -> tuple[str, ...]:
        """The order of the columns in a file without a header."""
        return self.required + self.optional

    @property
    def is_presumed_data(self) -> bool:
        """Whether a first row without usual names is data, as it is in a plain list."""
        return self.checked or len(self.required) == 1

    def may_be_left_off(self, role: str) -> bool:
        return role in (*self.optional, *self.by_name, *self.may_be_empty) and role not in NUMBERS


KINDS = {
    kind.name: kind
    for kind in (
        Kind("links", ("src", "dst"), ("weight",), by_name=("type",)),
        Kind("docs", ("name", "text"), ("title",)),
        Kind("word_counts", ("name", "word", "count")),
        Kind("vectors", ("name", "vector")),
        Kind("categories", ("name", "category")),
        Kind("nodes", ("name",), ("title",)),
        Kind("labels", ("name", "label"), checked=True),
        Kind("queries", ("name",), ("query", "weight"), checked=True),
        Kind("pages", ("name",), checked=True),
        Kind("pairs", ("src", "dst"), checked=True),
        Kind("decisions", _DECISION, ("anchor",), may_be_empty=_DECISION, checked=True, needs_rows=False),
        Kind("scores", ("src", "dst", "score"), ("category", "split")),
    )
}

# Written as `fold` leaves them.
_USUAL = {
    "src": "source from fromnodeid fromnode fromid frompage sourceid sourcenode sourcepage srcid node1 id1",
    "dst": "target to tonodeid tonode toid topage targetid targetnode targetpage dstid node2 id2 dest destination",
    "weight": "weights edgeweight",
    "name": "names title id page pages pagename pagetitle pageid node nodeid vertex doc docid document article key",
    "text": "content contents body",
    "word": "term token",
    "count": "counts frequency freq tf",
    "vector": "embedding embeddings features",
    "category": "categories community tag group cluster class label",
    "label": "labels class category community",
    "query": "queryid",
    "score": "probability",
    "graph": "graphid",
}
USUAL_NAMES = {role: {role, *_USUAL.get(role, "").split()} for kind in KINDS.values() for role in kind.roles}
_ANY_USUAL_NAME = set().union(*USUAL_NAMES.values())


def fold(name: str) -> str:
    """A column name without its letter case, spaces or punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


@dataclass(frozen=True)
class Columns:
    """Finds a kind's columns among the names in a header."""

    kind: Kind
    chosen: Mapping[str, str]  # from `--column`
    pages: frozenset[str] = frozenset()  # those of the corpus that look like a header or a comment

    def __post_init__(self) -> None:
        kinds = [*KINDS.values(), self.kind]
        known = [key for kind in kinds for role in kind.roles for key in (role, f"{kind.name}.{role}")]
        for key in self.chosen:
            if key not in known:
                raise DdmlError(f"--column {key}=…: no table has a column {key!r}.{did_you_mean(key, known)}")

    def recognised(self, header: Sequence[str]) -> int:
        """How many of the kind's columns the header names."""
        return len({tuple(found) for role in self.kind.roles if (found := self._candidates(role, header))})

    def is_complete(self, header: Sequence[str]) -> bool:
        return all(self._candidates(role, header) for role in self.kind.required if role != "vector")

    def sought(self, header: Sequence[str]) -> list[str]:
        """The folded names under which the roles that a header lacks would be found."""
        lacking = [role for role in self.kind.roles if not self._candidates(role, header)]
        return sorted({name for role in lacking for tier in self._tiers(role) for name in tier} - {*map(fold, header)})

    def match(self, header: Sequence[str], where: object) -> dict[str, list[int]]:
        """The positions of each role. Only a vector, given as one column a dimension, has several."""
        found: dict[str, list[int]] = {}
        for role in self.kind.roles:
            taken = {positions[0] for positions in found.values()}
            candidates = [at for at in self._candidates(role, header) if at not in taken]
            if len(candidates) > 1:
                names = " and ".join(repr(header[at]) for at in candidates)
                raise DdmlError(
                    f"{where}: the columns {names} could each be the {role}. "
                    f"Choose with --column {self.kind.name}.{role}={header[candidates[0]]}."
                )
            if role == "vector" and not candidates:
                candidates = [at for at, name in enumerate(header) if at not in taken and _is_dimension(name)]
            if candidates:
                found[role] = candidates
            elif role in self.kind.required or self._demanded(role):
                raise self.missing(role, header, where)
        return found

    def missing(self, role: str, header: Sequence[str], where: object) -> DdmlError:
        names = ", ".join(repr(name) for name in header[:20] if name)
        return DdmlError(
            f"{where} has no column {self.choice(role) or role!r}; it has {names or 'none'}. "
            f"A table of {self.kind.name} needs {', '.join(self.kind.required)}: name yours with --column {role}=NAME."
        )

    def choice(self, role: str) -> str | None:
        return self.chosen.get(f"{self.kind.name}.{role}", self.chosen.get(role))

    def _demanded(self, role: str) -> bool:
        """`name` and `graph` are in every kind of table, and an unqualified choice need not apply to them all."""
        return f"{self.kind.name}.{role}" in self.chosen or (role in self.chosen and role not in ("name", "graph"))

    def _candidates(self, role: str, header: Sequence[str]) -> list[int]:
        folded = [fold(name) for name in header]
        matches = ([at for at, name in enumerate(folded) if name in tier] for tier in self._tiers(role))
        return next(filter(None, matches), [])

    def _tiers(self, role: str) -> list[set[str]]:
        """The role's names, the likeliest first."""
        choice = self.choice(role)
        tiers = [{fold(choice)}] if choice else []
        if not self._demanded(role):
            tiers += [{role}, USUAL_NAMES.get(role, {fold(role)})]
        if role == "name" and self.kind.name == "queries":
            tiers.append({"query", "queries", "seed"})
        return tiers


def lookalikes(names: pa.Array) -> frozenset[str]:
    """The names of pages that could be taken for a comment, or for the header of a list."""
    if pa.types.is_integer(names.type):
        return frozenset()
    headers = "|".join(map(spelled_like, sorted(_ANY_USUAL_NAME | {"queries", "seed"})))
    return frozenset(names.filter(pc.match_substring_regex(names, f"^[#%]|^({headers})$")).to_pylist())


def spelled_like(folded: str) -> str:
    """A pattern for the names that `fold` turns into this one."""
    return "(?i:" + "[_ .:#()-]*".join(["", *folded, ""]) + ")"


def _is_dimension(name: str) -> bool:
    """A label or a row number beside the dimensions must not leak into the vector."""
    return bool(fold(name)) and fold(name) not in _ANY_USUAL_NAME | {"index", "indexlevel0", "unnamed0"}
