"""A seeded wiki of any size, written as a real XML dump.

Each category is one field in one made-up region, and its pages take turns at the field's four kinds. A page takes an
interest in one other kind: it borrows that kind's words, and mostly links to pages of it, near ones and famous ones.
Every link comes from a sentence that names its target, and some of those sentences are left without the link.
"""

import os
from dataclasses import dataclass
from math import ceil, log
from string import Formatter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.strings import string_buffers
from ddml_spark.sources import generated_subjects as subjects

_KINDS = [kind for kinds in subjects.FIELDS.values() for kind in kinds]
_KINDS_A_FIELD = len(_KINDS) // len(subjects.FIELDS)
_SMALLEST_CATEGORY, _SIZE_EXPONENT = 8, 0.8
_PAGES_A_REDIRECT = 10
_MEAN_SENTENCES = 9
# Shares of sentences.
_UNLINKED, _FAR, _FAMOUS, _OF_INTEREST = 0.1, 0.1, 0.35, 0.7
_PAGES_AT_ONCE = 20_000

HEADER = b"""<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en">
  <siteinfo>
    <sitename>Generated wiki</sitename>
    <case>first-letter</case>
    <namespaces>
      <namespace key="0" case="first-letter" />
      <namespace key="6" case="first-letter">File</namespace>
      <namespace key="14" case="first-letter">Category</namespace>
    </namespaces>
  </siteinfo>
"""
_PAGE = """  <page>
    <title>{title}</title>
    <ns>{namespace}</ns>
    <id>{id}</id>{redirect}
    <revision>
      <id>{id}</id>
      <timestamp>2026-01-01T00:00:00Z</timestamp>
      <contributor><ip>192.0.2.1</ip></contributor>
      <model>wikitext</model>
      <format>text/x-wiki</format>
      <text xml:space="preserve">{text}</text>
    </revision>
  </page>
"""
_ARTICLE = """{{{{Infobox {noun}|name={name}}}}}
'''{title}''' is a notable {noun} of {region}.&lt;ref&gt;{{{{Cite book|title=Atlas}}}}&lt;/ref&gt;

{sentences}

[[Category:{category}]]"""


@dataclass(frozen=True)
class Plan:
    """What every page needs to know of the others."""

    bounds: np.ndarray  # category c holds the pages from bounds[c] up to bounds[c + 1]
    regions: pa.Array
    categories: pa.Array
    category: np.ndarray  # this and the rest are by page
    kind: np.ndarray
    names: pa.Array
    titles: pa.Array


def write_wiki(path: str | os.PathLike[str], pages: int, seed: int = 0, categories: int | None = None) -> None:
    """Writes `pages` articles, by default in one category for every twenty. A name in .bz2 or .gz is compressed."""
    random = np.random.default_rng(seed)
    plan = plan_wiki(random, pages, categories)
    with pa.output_stream(os.fspath(path)) as out:
        out.write(HEADER)
        for first in range(0, pages, _PAGES_AT_ONCE):
            ids = np.arange(first, min(first + _PAGES_AT_ONCE, pages))
            out.write(pages_xml(ids, title=plan.titles.take(ids), text=_articles(random, plan, ids)))
            out.write(redirects_xml(plan, ids[ids % _PAGES_A_REDIRECT == 0]))
        out.write(closing_xml(plan))


def redirects_xml(plan: Plan, ids: np.ndarray) -> bytes:
    """A redirect to each of these pages from its bare name."""
    targets = plan.titles.take(ids)
    tag, text = fill('\n    <redirect title="{to}" />', to=targets), fill("#REDIRECT [[{to}]]", to=targets)
    return pages_xml(len(plan.titles) + ids, title=plan.names.take(ids), text=text, redirect=tag)


def closing_xml(plan: Plan) -> bytes:
    """The categories' pages, and the end of the dump."""
    ids, titles = 2 * len(plan.titles) + np.arange(len(plan.categories)), fill("Category:{name}", name=plan.categories)
    parents = fill("[[Category:{field}]]", field=_fields(len(ids)))
    return pages_xml(ids, title=titles, text=parents, namespace="14") + b"</mediawiki>\n"


def plan_wiki(random: np.random.Generator, pages: int, categories: int | None = None) -> Plan:
    categories = max(pages // 20, 1) if categories is None else categories
    if not 1 <= categories <= pages // _SMALLEST_CATEGORY:
        raise ValueError(f"{pages} pages cannot fill {categories} categories of at least {_SMALLEST_CATEGORY}.")
    shares = np.arange(3, categories + 3) ** -_SIZE_EXPONENT
    sizes = _SMALLEST_CATEGORY + random.multinomial(pages - _SMALLEST_CATEGORY * categories, shares / shares.sum())
    bounds, category = np.concatenate([[0], sizes.cumsum()]), np.repeat(np.arange(categories), sizes)
    kind = category % len(subjects.FIELDS) * _KINDS_A_FIELD + (np.arange(pages) - bounds[category]) % _KINDS_A_FIELD
    names = _names(random, pages + categories)
    names, regions = names[:pages], names[pages:]
    titles = _formatted([each.title for each in _KINDS], kind, names)
    category_names = fill("{field} of {region}", field=_fields(categories), region=regions)
    return Plan(bounds, regions, category_names, category, kind, names, titles)


def _fields(categories: int) -> pa.Array:
    return pa.array(list(subjects.FIELDS)).take(np.arange(categories) % len(subjects.FIELDS))


def _names(random: np.random.Generator, count: int) -> pa.Array:
    starts, middles, endings = map(str.split, (subjects.NAME_STARTS, subjects.NAME_MIDDLES, subjects.NAME_ENDINGS))
    parts = [starts, *[middles] * max(ceil(log(count / len(starts) / len(endings), len(middles))), 1), endings]
    shape = [len(each) for each in parts]
    choices = np.unravel_index(random.choice(np.prod(shape), count, replace=False), shape)
    return _joined(*(pa.array(part).take(choice) for part, choice in zip(parts, choices, strict=True)))


def _articles(random: np.random.Generator, plan: Plan, ids: np.ndarray) -> pa.Array:
    counts = 2 + random.negative_binomial(4, 4 / (4 + _MEAN_SENTENCES - 2), len(ids))
    interests = (plan.kind[ids] + random.choice([1, 1, 1, 2], len(ids))) % _KINDS_A_FIELD
    sources = np.repeat(ids, counts)
    sentences = _sentences(random, plan, sources, link_targets(random, plan, sources, np.repeat(interests, counts)))
    category = plan.category[ids]
    return fill(
        _ARTICLE,
        name=plan.names.take(ids),
        title=plan.titles.take(ids),
        noun=pa.array([kind.noun for kind in _KINDS]).take(plan.kind[ids]),
        region=plan.regions.take(category),
        category=plan.categories.take(category),
        sentences=pc.binary_join(pa.ListArray.from_arrays(np.concatenate([[0], counts.cumsum()]), sentences), " "),
    )


def link_targets(random: np.random.Generator, plan: Plan, sources: np.ndarray, interests: np.ndarray) -> np.ndarray:
    """A category's pages lie in rows that hold one page of each kind. Its first rows are the famous ones."""
    size, n_fields, home = len(sources), len(subjects.FIELDS), plan.category[sources]
    is_far = random.random(size) < _FAR
    in_field = (len(plan.categories) - 1 - home % n_fields) // n_fields + 1
    category = np.where(is_far, (in_field * random.random(size) ** 3).astype(int) * n_fields + home % n_fields, home)
    kind = np.where(random.random(size) < _OF_INTEREST, interests, random.integers(_KINDS_A_FIELD, size=size))
    rows = (np.diff(plan.bounds)[category] - 1 - kind) // _KINDS_A_FIELD + 1
    near = (sources - plan.bounds[home]) // _KINDS_A_FIELD + random.laplace(0, 1.5, size).round()
    row = np.where(is_far | (random.random(size) < _FAMOUS), rows * random.random(size) ** 4, near % rows)
    return plan.bounds[category] + row.astype(int) * _KINDS_A_FIELD + kind


def _sentences(random: np.random.Generator, plan: Plan, sources: np.ndarray, targets: np.ndarray) -> pa.Array:
    """Two words of the page's own kind, one of its target's, and the target."""
    size, vocabularies = len(sources), [kind.words.split() for kind in _KINDS]
    words, length = pa.array(np.ravel(vocabularies)), len(vocabularies[0])
    first = random.integers(length, size=size)
    places = [first, (first + random.integers(1, length, size)) % length, random.integers(length, size=size)]
    kinds = [plan.kind[sources], plan.kind[sources], plan.kind[targets]]
    chosen = [words.take(kind * length + place) for kind, place in zip(kinds, places, strict=True)]

    titles = plan.titles.take(targets)
    by_redirect = (targets % _PAGES_A_REDIRECT == 0) & (random.random(size) < 0.5)
    links = fill("[[{name}]]", name=pc.if_else(by_redirect, plan.names.take(targets), titles))
    # A forgotten link stays forgotten however often the page names its target.
    pairs, pair = np.unique(sources * len(plan.titles) + targets, return_inverse=True)
    unlinked = (random.random(len(pairs)) < _UNLINKED)[pair] | (sources == targets)
    forms = random.integers(len(subjects.SENTENCES), size=size)
    return _formatted(list(subjects.SENTENCES), forms, *chosen, pc.if_else(unlinked, titles, links))


def pages_xml(ids: np.ndarray, **columns: pa.Array | str) -> bytes:
    defaults = {"id": pa.array(ids + 1).cast(pa.string()), "namespace": "0", "redirect": ""}
    offsets, data = string_buffers(fill(_PAGE, **defaults | columns))
    return data[: offsets[-1]].tobytes()


def fill(template: str, **columns: pa.Array | str) -> pa.Array:
    """`template.format` for every row at once."""
    pieces = ((literal, columns[name] if name else "") for literal, name, _, _ in Formatter().parse(template))
    return _joined(*(each for pair in pieces for each in pair))


def _formatted(forms: list[str], choice: np.ndarray, *columns: pa.Array) -> pa.Array:
    """`forms[choice[i]].format(…)` for every row i at once."""
    literals = [pa.array(each).take(choice) for each in zip(*(form.split("{}") for form in forms), strict=True)]
    return _joined(*(each for pair in zip(literals, (*columns, ""), strict=True) for each in pair))


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")
