"""Reading one new text as `ingest` would."""

from typing import Literal
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.places import LinkPlaces, Prose, lines_as_prose
from ddml_spark.kernels.strings import as_strings
from ddml_spark.linking.drafts import Parsed
from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.sources.markdown import parse_markdown
lazy from ddml_spark.sources.mediawiki import parse_article

Syntax = Literal["markdown", "wikitext", "plain"]


def syntax_of(corpus: Corpus) -> Syntax:
    """That of the corpus's own pages."""
    return "wikitext" if "site" in corpus.manifest else "markdown" if corpus.has_places else "plain"


def parse(corpus: Corpus, syntax: Syntax, source: str, title: str) -> Parsed:
    if syntax == "plain":
        text = pa.array([source.removeprefix("\ufeff")], pa.large_string())
        return Parsed(text, lines_as_prose(text), LinkPlaces.none(1), wrapped=True)
    if syntax == "wikitext":
        article = parse_article(source, corpus.manifest.get("site"), title)
        visible, prose, targets = article.text, article.prose, corpus.find(article.links["dst"])
        places = [article.links[name].to_numpy() for name in LinkPlaces._fields[2:]]
    else:
        note = parse_markdown(source)
        visible, prose = note.text, Prose(np.array([0, len(note.prose)]), *note.prose.T)
        targets = _pages_named(corpus, [link.target for link in note.links])
        places = [np.array([getattr(link, name) for link in note.links], np.int32) for name in LinkPlaces._fields[2:]]
    order = np.argsort(places[0], kind="stable")
    links = LinkPlaces(np.array([0, len(order)]), *(each[order] for each in (targets, *places[:-1], places[-1] > 0)))
    return Parsed(pa.array([visible], pa.large_string()), prose, links)


def _pages_named(corpus: Corpus, targets: list[str]) -> np.ndarray:
    """A draft has no folder yet, so a link leads to the page of that name, or to the first whose path ends in it."""
    paths = [unquote(target.partition("#")[0]).removesuffix(".md").strip("./ ") for target in targets]
    ids = corpus.find(paths) if paths else np.empty(0, np.int32)
    if unknown := [at for at in np.flatnonzero(ids < 0).tolist() if paths[at] and "://" not in paths[at]]:
        names = pc.utf8_lower(pc.binary_join_element_wise("/", as_strings(corpus.names()).cast(pa.string()), ""))
        ids[unknown] = [pc.index(pc.ends_with(names, f"/{paths[at].lower()}"), True).as_py() for at in unknown]
    return ids
