"""A generated wiki with English Wikipedia's shape, as a MediaWiki XML dump.

python -m data_prep.large_wiki wiki.xml --pages 1000000

An article is a series of clauses: some words, then a link, a reference, a template or a mark. Pages, categories and
links inside a category are those of the demo's wiki. `python -m benchmarks wiki_shape` sets it beside real articles.
"""

import argparse
import bz2
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from string import Formatter, ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_prep.power_law import IN_EXPONENT, power_law_ranks
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.strings import string_buffers, strings_from
from ddml_spark.sources import generated_wiki as demo

_COMMONEST = "the of and in to a was is for as on by with that from at it his an were are which this also be has or had"
_LETTERS = np.frombuffer(b"eeeeeeaaaaiiiioooouuynnnnrrrrttttsssslllcccddmmhhppgbfvkw", np.uint8)
_VOCABULARY, _WORD_EXPONENT = 3_000_000, 1.66
_TOPIC_WORDS, _TOPICAL = 400, 0.12  # each category has words of its own, which make up this share of its text
_MEAN_CLAUSES, _CLAUSES_SIGMA, _WORDS_A_CLAUSE = 84, 1.0, 5  # lengths of articles are log-normal
_NEAR = 0.3  # the share of links that follow the demo's rule; the others go to hubs by a power law
_PAGES_A_COMMON_NOUN, _PAGES_WITHOUT_REDIRECT = 8, 5  # one in so many
_PAGES_AT_ONCE = 2000

# How a clause ends, and how often. {title} and {name} are another page's, and single letters are words.
_ENDINGS = {
    "[[{title}]] ": 23,
    "[[{title}|{a} {b}]] ": 4,
    "[[{title}|{name}]], ": 5,
    "[[{redirect}]] ": 5,
    "[[{a} {b}]] ": 2,
    "{title} ": 6,
    "{a}. The ": 15,
    "{a}, ": 17,
    "{a}.\n\nIn {year} ": 5,
    "{a}.\n\n== {b} {c} ==\nA ": 3,
    "{{{{convert|{year}|{a}}}}} ": 2,
    "{a}.&lt;ref name=&quot;{b}&quot; /&gt; It ": 3,
    "{a}.&lt;ref&gt;{{{{cite web |url=https://www.{b}.example/{c}/{number}-{e}-{f} |title={c} {d} {g} {e} {h} {f} "
    "|last={name} |publisher={i} {b} |date={year} |pages={j} |isbn=978{code} |quote={k} {l} {m} {n} {o} {p} {q} "
    "|access-date=1 May {year}}}}}&lt;/ref&gt; This ": 8,
    "{a}.\n[[File:{b} {number}.jpg|thumb|{c} {d}]]\n": 1,
}
_ARTICLE = """{{{{Short description|{a} {b}}}}}
{{{{Infobox {a}
| name = {name}
| image = {name} {number}.jpg
| caption = {c} {d}
| founded = {year}
}}}}
'''{title}''' is {clauses}{b}.

== References ==
{{{{Reflist}}}}

[[Category:{category}]]"""


@dataclass(frozen=True)
class _Wiki:
    plan: demo.Plan
    words: pa.Array  # commonest first
    spaced: pa.Array  # the same, each with a space after it
    by_fame: np.ndarray  # pages


def write_large_wiki(path: Path, pages: int, seed: int = 0) -> int:
    """Writes `pages` articles, compressed if the name ends in .bz2, and returns the bytes of XML."""
    wiki, pack = _wiki(np.random.default_rng(seed), pages), bz2.compress if path.suffix == ".bz2" else bytes

    def packed(first: int) -> tuple[int, bytes]:
        ids = np.arange(first, min(first + _PAGES_AT_ONCE, pages))
        texts = _articles(np.random.default_rng([seed, 1 + first]), wiki, ids)
        xml = demo.pages_xml(ids, title=wiki.plan.titles.take(ids), text=texts)
        xml += demo.redirects_xml(wiki.plan, ids[_has_redirect(ids)])
        return len(xml), pack(xml)

    closing = demo.closing_xml(wiki.plan)
    n_bytes = len(demo.HEADER + closing)
    with path.open("wb") as file, ThreadPoolExecutor(os.cpu_count()) as pool:
        file.write(pack(demo.HEADER))
        for size, content in pool.map(packed, range(0, pages, _PAGES_AT_ONCE)):
            n_bytes += size
            file.write(content)
        file.write(pack(closing))
    return n_bytes


def _wiki(random: np.random.Generator, pages: int) -> _Wiki:
    plan, words, by_fame = demo.plan_wiki(random, pages), _vocabulary(random), random.permutation(pages)
    # As in Wikipedia, everyday words are titles too, and the most linked ones, so that any text mentions many pages.
    n_nouns, titles = min(pages // _PAGES_A_COMMON_NOUN, len(words) // 4), np.arange(pages)
    nouns = pc.utf8_capitalize(words.take(100 + 2 * np.arange(n_nouns)))
    titles[by_fame[: 2 * n_nouns : 2]] = pages + np.arange(n_nouns)
    plan = replace(plan, titles=pa.concat_arrays([plan.titles, nouns]).take(titles))
    return _Wiki(plan, words, demo.fill("{word} ", word=words), by_fame)


def _vocabulary(random: np.random.Generator) -> pa.Array:
    """Rarer words are longer."""
    lengths = np.minimum(2 + np.log1p(np.arange(_VOCABULARY)), 7.5) + random.uniform(-2, 2, _VOCABULARY)
    offsets = offsets_of(lengths.clip(2).astype(np.int64))
    made_up = strings_from(offsets, _LETTERS[random.integers(len(_LETTERS), size=offsets[-1], dtype=np.uint8)])
    return pa.concat_arrays([pa.array(_COMMONEST.split()), made_up.cast(pa.string())]).unique()


def _has_redirect(ids: np.ndarray) -> np.ndarray:
    return ids % _PAGES_WITHOUT_REDIRECT > 0


def _articles(random: np.random.Generator, wiki: _Wiki, ids: np.ndarray) -> pa.Array:
    counts = 1 + (_MEAN_CLAUSES * random.lognormal(-(_CLAUSES_SIGMA**2) / 2, _CLAUSES_SIGMA, len(ids))).astype(int)
    sources, shares = np.repeat(ids, counts), np.array(list(_ENDINGS.values()))
    forms = random.choice(len(shares), len(sources), p=shares / shares.sum())
    endings = []
    for number, form in enumerate(_ENDINGS):
        endings.append(_filled(random, wiki, form, _targets(random, wiki, sources[forms == number])))
    places = np.empty(len(forms), np.int64)
    places[np.argsort(forms, kind="stable")] = np.arange(len(forms))
    lengths = random.integers(1, 2 * _WORDS_A_CLAUSE, len(sources))
    words = wiki.spaced.take(_word_ids(random, wiki, np.repeat(wiki.plan.category[sources], lengths)))
    clauses = demo.fill("{words}{end}", words=_runs(words, lengths), end=pa.concat_arrays(endings).take(places))
    category = wiki.plan.categories.take(wiki.plan.category[ids])
    return _filled(random, wiki, _ARTICLE, ids, clauses=_runs(clauses, counts), category=category)


def _targets(random: np.random.Generator, wiki: _Wiki, sources: np.ndarray) -> np.ndarray:
    targets = wiki.by_fame[power_law_ranks(random, len(sources), len(wiki.by_fame), IN_EXPONENT)]
    near = np.flatnonzero(random.random(len(sources)) < _NEAR)
    targets[near] = demo.link_targets(random, wiki.plan, sources[near], sources[near] % 4)
    return targets


def _word_ids(random: np.random.Generator, wiki: _Wiki, categories: np.ndarray) -> np.ndarray:
    ids = power_law_ranks(random, len(categories), len(wiki.words), _WORD_EXPONENT)
    topical = np.flatnonzero(random.random(len(ids), np.float32) < _TOPICAL)
    ids[topical] = (ids[topical] % _TOPIC_WORDS + 1) * (7919 + categories[topical]) % (len(wiki.words) // 30)
    return ids


def _filled(random: np.random.Generator, wiki: _Wiki, form: str, pages: np.ndarray, **given: pa.Array) -> pa.Array:
    """The form for each of these pages."""
    plan, numbers = wiki.plan, partial(random.integers, size=len(pages))
    makers = {
        "title": lambda: plan.titles.take(pages),
        "name": lambda: plan.names.take(pages),
        "redirect": lambda: pc.if_else(_has_redirect(pages), plan.names.take(pages), plan.titles.take(pages)),
        "year": lambda: pa.array(numbers(1800, 2026)).cast(pa.string()),
        "code": lambda: pa.array(numbers(10**10)).cast(pa.string()),
        "number": lambda: pa.array(numbers(10**7)).cast(pa.string()),
    } | dict.fromkeys(ascii_lowercase, lambda: wiki.words.take(_word_ids(random, wiki, plan.category[pages])))
    wanted = {field for _, field, _, _ in Formatter().parse(form)}
    return demo.fill(form, **given, **{field: make() for field, make in makers.items() if field in wanted})


def _runs(strings: pa.Array, lengths: np.ndarray) -> pa.Array:
    """Each run of so many strings as one."""
    offsets, data = string_buffers(strings)
    return strings_from(offsets[offsets_of(lengths)], data).cast(pa.string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path, help="a .xml or .xml.bz2 file")
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    write_large_wiki(args.path, args.pages, args.seed)


if __name__ == "__main__":
    main()
