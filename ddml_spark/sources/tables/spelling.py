"""One spelling for names that look the same."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BLANKS = " \t\r\n\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"  # no part of a cell that they stand around
_NO_BREAK = "\xa0\u202f"
_RESPELLED = rf"[\pM\x{{1161}}-\x{{11C2}}{_NO_BREAK}]"  # with marks, the vowels and finals of Hangul
_FIRST_COMBINING_BYTE = 0xCC  # in UTF-8, U+0300 starts with it
_SPACES = str.maketrans(dict.fromkeys(_NO_BREAK, " "))


def standard(names: pa.Array) -> pa.Array:
    """In Unicode's NFC and with plain spaces, so that a name from macOS or a web page is the one that people type."""
    data = np.frombuffer(names.buffers()[2] or b"", np.uint8)
    highest = data.max(initial=0)
    if highest < 0x80 or (highest < _FIRST_COMBINING_BYTE and "\xa0".encode() not in data.tobytes()):
        return names
    marked = pc.match_substring_regex(names, _RESPELLED).fill_null(False)
    distinct = names.filter(marked).dictionary_encode()
    plain = [name.strip(_NO_BREAK).translate(_SPACES) for name in distinct.dictionary.to_pylist()]
    composed = pa.array([unicodedata.normalize("NFC", name) for name in plain], names.type)
    return pc.replace_with_mask(names, marked, composed.take(distinct.indices))


def as_in_corpus(names: pa.Array, pages: pa.Array) -> pa.Array:
    """Undo `standard` for pages whose own names it would change, as it may a note's."""
    plain = standard(pages)
    if plain is pages:
        return names
    same = pc.equal(plain, pages)
    changed = pc.invert(same)
    rows = pc.index_in(names, plain.filter(changed).cast(names.type))
    if rows.null_count == len(rows):
        return names
    own = pc.is_in(names, pages.filter(same).cast(names.type))
    return pc.if_else(own, names, pc.coalesce(pages.filter(changed).take(rows).cast(names.type), names))


def trimmed(table: pa.Table) -> pa.Table:
    """Without the blanks around each string but a page's text."""
    columns = [
        pc.utf8_trim(column, BLANKS) if role != "text" and column.type == pa.string() else column
        for role, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.Table.from_arrays(columns, table.column_names)
