"""report.html: one file that needs no network, and whose size does not follow the corpus's."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError, explained
from ddml_spark.kernels.strings import as_strings
from ddml_spark.report import charts, figures
from ddml_spark.report.comparisons import comparisons
from ddml_spark.report.digests import metric_name, topic_words
from ddml_spark.report.export import finite
from ddml_spark.report.outputs import corpus_of, outputs_in, skipped_stages, together
from ddml_spark.report.views import PAGE_COLUMNS, view_of
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored

MOST_ROWS = 3000
_LONGEST_CELL = 255  # MediaWiki's longest title, so that every link to a wiki stays whole
_MOST_TOPICS = 60
_LISTED = {
    "suggestions": {"src": "From", "dst": "To", "probability": "Probability", "reason": "Why"},
    "ranks": {"rank": "Rank", "name": "Page", "query": "From the query", "score": "Score"},
    "links": {"src": "From", "dst": "To", "probability": "Probability", "reason": "Why", "category": "Category"},
    "labels": {"name": "Page", "label": "Label", "score": "Score"},
    "communities": {"name": "Page", "community": "Community"},
}


class Listing(NamedTuple):
    """The best rows of a result, for the page's script to show and search."""

    columns: list[dict[str, str]]
    rows: list[tuple[Any, ...]]
    total: int


def write_report(folder: Location, target: Location, others: Sequence[Location] = ()) -> None:
    """Draw whichever outputs are in `folder` and `others`."""
    outputs = together([outputs_in(each) for each in (folder, *others)])
    corpus = corpus_of(outputs)
    content = _content(outputs, corpus)
    if not any(content.values()):
        raise DdmlError(f"{folder} holds nothing that a report draws. `ddml show` prints its tables.")
    facts = corpus.manifest if corpus else {}
    page_url = facts.get("page_url", "")
    style, script = (asset(name) for name in ("report.css", "report.js"))
    page = templates().get_template("report.html")
    html = page.render(
        **content,
        title=facts.get("wiki") or folder.name,
        outputs=outputs,
        facts=facts,
        skipped=skipped_stages(folder),
        page_url=page_url if page_url.startswith(("https://", "http://")) else "",
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with explained(writing=target):
        target.write_bytes(html.encode(errors="replace"))


def _content(outputs: Mapping[str, Stored], corpus: Corpus | None) -> dict[str, Any]:
    model, links, evaluation = (outputs.get(kind) for kind in ("model", "links", "evaluation"))
    topical = next((each for each in (model, outputs.get("features")) if each and "topics" in each.tables), None)
    return {
        "corpus": corpus,
        "degree_charts": figures.degree_charts(corpus) if corpus else [],
        "topics": list(topic_words(topical.table("topics")).items())[:_MOST_TOPICS] if topical else [],
        "matrix": figures.learned_matrix(model) if model else None,
        "training_charts": figures.training_charts(model) if model else [],
        "trials": figures.trials(evaluation) if evaluation else [],
        "comparisons": comparisons(corpus, links) if corpus and links else [],
        "listings": {kind: _listing(outputs[kind]) for kind in _LISTED if kind in outputs},
    }


def _listing(stored: Stored) -> Listing:
    view = view_of(stored, stored.kind)
    if stored.kind == "links":
        view = view.where(lambda rows: rows["predicted"])
    rows, total = view.best(MOST_ROWS)
    shown = {
        name: heading
        for name, heading in _LISTED[stored.kind].items()
        if name in rows.column_names and (not len(rows) or not set(rows[name].to_pylist()) <= {None, ""})
    }
    columns = [
        {"heading": heading, "role": "page" if name in PAGE_COLUMNS[:3] else name} for name, heading in shown.items()
    ]
    return Listing(columns, list(zip(*(_cells(rows[name]) for name in shown), strict=True)), total)


def _cells(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_floating(column.type):
        return [None if value is None else float(f"{value:.4g}") for value in finite(column).to_pylist()]
    # As strings, since JavaScript rounds integers past 2**53.
    return list(pc.utf8_slice_codeunits(as_strings(column), 0, _LONGEST_CELL).to_pylist())


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"grouped": "{:,}".format, "metric_name": metric_name}
    environment.globals["geometry"] = charts
    return environment
