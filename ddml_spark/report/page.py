"""report.html: one file that needs no network, and whose size is bounded."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError, explained
from ddml_spark.report import charts, figures
from ddml_spark.report.comparisons import comparisons
from ddml_spark.report.digests import metric_name, plus_minus, topic_words
from ddml_spark.report.listings import listings, packed
from ddml_spark.report.outputs import corpus_of, outputs_in, together
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored

_SCRIPTS = ("common.js", "listing.js", "decisions.js", "review.js", "start.js")


def write_report(folder: Location, target: Location, others: Sequence[Location] = ()) -> None:
    """Draw whichever outputs are in `folder` and `others`."""
    opened = [outputs_in(each) for each in (folder, *others)]
    outputs = together([each.current for each in opened])
    corpus = corpus_of(outputs)
    content = _content(outputs, corpus)
    if not any(content.values()):
        raise DdmlError(f"{folder} holds nothing that a report draws. `ddml show` prints its tables.")
    facts = corpus.manifest if corpus else {}
    page_url = facts.get("page_url", "")
    style, script = asset("report.css"), "".join(map(asset, _SCRIPTS))
    page = templates().get_template("report.html")
    html = page.render(
        **content,
        title=facts.get("wiki") or folder.name,
        outputs=outputs,
        packed=packed(content["listings"], corpus, outputs.get("suggestions")),
        facts=facts,
        skipped=opened[0].skipped | opened[0].outdated,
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
        "topics": list(topic_words(topical.table("topics")).items()) if topical else [],
        "matrix": figures.learned_matrix(model) if model else None,
        "training_charts": figures.training_charts(model) if model else [],
        "trials": figures.trials(evaluation) if evaluation else [],
        "comparisons": comparisons(corpus, links) if corpus and links else [],
        "listings": listings(outputs, corpus),
    }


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
    environment.filters |= {"grouped": "{:,}".format, "metric_name": metric_name, "plus_minus": plus_minus}
    environment.globals["geometry"] = charts
    return environment
