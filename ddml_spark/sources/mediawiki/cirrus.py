"""CirrusSearch dumps: the search index's JSON, one action or document a line, with templates already expanded."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json

from ddml_spark.kernels.dumps.export_xml import revision_keys
from ddml_spark.kernels.places import Prose, lines_as_prose
from ddml_spark.kernels.strings import as_integers, as_strings, contiguous
from ddml_spark.kernels.wikitext.titles import CATEGORY, MAIN
from ddml_spark.sources.mediawiki import reasons
from ddml_spark.sources.mediawiki.files import BATCH_BYTES, MAX_RECORD_BYTES, DumpFile
from ddml_spark.sources.mediawiki.site import Site, hidden_categories
from ddml_spark.sources.part import Part, Split

_FIELDS = pa.schema(
    {
        "title": pa.string(),
        "namespace": pa.int64(),
        "namespace_text": pa.string(),
        "page_type": pa.string(),
        "version": pa.int64(),
        "timestamp": pa.string(),
        "text": pa.string(),
        "template": pa.list_(pa.string()),
        "category": pa.list_(pa.string()),
        "outgoing_link": pa.list_(pa.string()),
        "redirect": pa.list_(pa.struct({"namespace": pa.int64(), "title": pa.string()})),
    }
)


def cirrus_splits(dump: DumpFile, site: Site, split_bytes: int) -> list[Split]:
    return [partial(_read_span, dump, site, span) for span in dump.spans(split_bytes)]


def _read_span(dump: DumpFile, site: Site, span: range) -> Iterator[Part]:
    pending, at_end = bytearray(), False
    for piece, at_end in dump.records(span, b"\n"):
        pending += piece
        if len(pending) >= BATCH_BYTES or at_end:
            whole = pending.rfind(b"\n") + 1
            yield from _parts(dump, site, bytes(pending[:whole]))
            del pending[:whole]
            if len(pending) > MAX_RECORD_BYTES:
                raise dump.too_large("line")
    if at_end and pending.strip() and not _is_whole(bytes(pending)):
        dump.cut_off()
        yield Part(dropped=Counter({reasons.CUT_OFF: 1}), closed=True)
    else:
        yield from _parts(dump, site, bytes(pending))


def _parse(lines: bytes) -> pa.Table:
    reading = json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
    parsing = json.ParseOptions(explicit_schema=_FIELDS, unexpected_field_behavior="ignore")
    table = json.read_json(pa.BufferReader(lines), reading, parsing)
    table.validate(full=True)
    return table


def _is_whole(last_line: bytes) -> bool:
    try:
        _parse(last_line)
    except pa.ArrowInvalid:
        return False
    return True


def _parts(dump: DumpFile, site: Site, lines: bytes) -> Iterator[Part]:
    if lines.strip():
        try:
            records = _parse(lines)
        except pa.ArrowInvalid as error:
            raise dump.damaged(f"a line is not a CirrusSearch record ({str(error).partition(' in row')[0]})") from None
        yield _part(records.filter(pc.is_valid(records["title"])), site)


def _part(documents: pa.Table, site: Site) -> Part:
    has_namespace = np.asarray(pc.is_valid(documents["namespace"]))
    # A redirect's own record adds nothing to the list that its target keeps.
    is_redirect = np.asarray(pc.equal(documents["page_type"], "redirect").fill_null(False))
    documents = documents.filter(has_namespace & ~is_redirect)
    namespaces, titles = documents["namespace"].to_numpy(), _spaced(documents["title"])
    local = documents.group_by(["namespace", "namespace_text"]).aggregate([]).to_pylist()
    site = replace(
        site, names=site.names | {row["namespace"]: name for row in local if (name := row["namespace_text"])}
    )
    is_chosen = site.has_chosen(namespaces)
    pages, names = documents.filter(is_chosen), site.full_names(namespaces, titles).filter(is_chosen)

    owners, redirects = _exploded(names, pages["redirect"])
    redirect_namespaces = redirects.field("namespace").fill_null(MAIN).to_numpy()
    aliases = site.full_names(redirect_namespaces, _spaced(redirects.field("title")))
    usable = site.has_chosen(redirect_namespaces) & np.asarray(aliases.is_valid())
    text, digits = pages["text"].fill_null(""), pc.replace_substring_regex(pages["timestamp"], "[^0-9]", "")
    hours = as_integers(pc.utf8_slice_codeunits(digits, 0, len("YYYYMMDDHH")))
    columns = {
        "text": text,
        "title": titles.filter(is_chosen),
        "revision": revision_keys(hours.fill_null(0).to_numpy(), pages["version"].fill_null(0).to_numpy()),
        "prose": _without_places(lines_as_prose(text)).to_arrow(),
        "is_target": ~_are_disambiguations(pages, site),
    }
    in_tree = namespaces == CATEGORY
    tree = _pairs(titles.filter(in_tree), documents["category"].filter(in_tree), ["category", "parent"])
    return Part(
        pages=pa.table({"name": names, **columns}),
        links=_pairs(names, pages["outgoing_link"], ["src", "dst"]),
        redirects=pa.table({"name": aliases, "target": owners.dictionary_decode()}).filter(usable),
        categories=_pairs(names, pages["category"], ["name", "category"]),
        subcategories=tree,
        hidden_categories=hidden_categories(tree),
        dropped=reasons.tally({reasons.NO_NAMESPACE: ~has_namespace, reasons.OTHER_NAMESPACE_PAGE: ~is_chosen}),
        closed=True,
    )


def _without_places(prose: Prose) -> Prose:
    """The text has no way back to its wikitext."""
    return prose._replace(line=np.zeros_like(prose.line), column=np.zeros_like(prose.column))


def _are_disambiguations(pages: pa.Table, site: Site) -> np.ndarray:
    """A record lists every template that its page uses, through other templates too."""
    found = np.zeros(len(pages), np.bool_)
    categories, templates = contiguous(pages["category"]), contiguous(pages["template"])
    found[pc.list_parent_indices(categories).filter(site.disambiguates(_spaced(categories.flatten())))] = True
    used = _spaced(templates.flatten()).dictionary_encode()
    names = pc.utf8_lower(pc.replace_substring_regex(used.dictionary, "^[^:]*:", ""))
    marks = [name.lower() for name in site.disambiguation_templates()]
    found[pc.list_parent_indices(templates).filter(pc.is_in(names, pa.array(marks)).take(used.indices))] = True
    return found


def _spaced(titles: pa.Array | pa.ChunkedArray) -> pa.Array:
    return as_strings(pc.replace_substring(titles, "_", " "))


def _exploded(names: pa.Array, lists: pa.ChunkedArray) -> tuple[pa.DictionaryArray, pa.Array]:
    """Each item of each list, beside the name of the list's owner."""
    whole = contiguous(lists)
    items, owners = whole.flatten(), pc.list_parent_indices(whole)
    return pa.DictionaryArray.from_arrays(owners, names).filter(items.is_valid()), items.drop_null()


def _pairs(names: pa.Array, lists: pa.ChunkedArray, columns: list[str]) -> pa.Table:
    owners, titles = _exploded(names, lists)
    return pa.table([owners, _spaced(titles)], columns)
