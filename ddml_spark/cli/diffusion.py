"""The options that `rank` and `classify` share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ddml_spark.cli.ingest import TableOptions
from ddml_spark.cli.job import Job
lazy from ddml_spark.config import Settings
lazy from ddml_spark.engine.runner import Engine
lazy from ddml_spark.stages.diffusion.from_tables import passing_corpus
lazy from ddml_spark.stages.diffusion.predicted import with_predicted_links
lazy from ddml_spark.stages.ingest import Wanted
lazy from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.store.output import Draft


@dataclass(frozen=True, kw_only=True)
class DiffusionOptions(TableOptions):
    corpus: Annotated[
        str | None,
        Argument(metavar="[CORPUS]", help="A folder that `ddml ingest` or `ddml run` wrote. Or give --links."),
    ] = None
    alpha: Annotated[
        str | None, Option(metavar="A|auto", help="How far scores spread, between 0 and 1; usually 0.9.")
    ] = None
    plan: Annotated[
        str | None,
        Option("--plan", metavar="PLAN", help="`auto`, `local`, or on Spark `replicated` or `partitioned`."),
    ] = None
    model: Annotated[
        str | None, Option(metavar="DIR", help="Spread over the links that this model predicts, not the corpus's own.")
    ] = None
    skip_unknown: Annotated[bool, Option("--skip-unknown", help="Skip and count names that the corpus lacks.")] = False

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "diffusion.alpha": self.alpha,
            "diffusion.plan": self.plan,
            "diffusion.skip_unknown": self.skip_unknown or None,
        }

    @contextmanager
    def writing(
        self, job: Job, kind: str, files: Sequence[str | None], options: Mapping[str, Any], **arguments: Any
    ) -> Iterator[tuple[Engine, Corpus, Settings, Draft]]:
        """As `Job.writing`, with the graph to spread over."""
        tables, options = self.tables(), {**self.settings(), **options}
        if bool(self.corpus) == bool(tables):
            raise BadParameter("give either a corpus, or tables such as --links.", param_hint="CORPUS")
        if self.corpus and self.undirected:
            raise BadParameter("it applies to --links, and a corpus is read already.", param_hint="--undirected")
        corpus = Corpus.open(self.corpus) if self.corpus else None
        if tables:
            arguments |= {"tables": list(tables), "ingest": job.settings(options).ingest.model_dump(mode="json")}
        inputs = [self.corpus, *tables.values(), *files, self.model]
        with job.writing(kind, inputs, options, **arguments) as (engine, settings, out):
            if corpus is None:
                directed = kind == "ranks" and settings.rank.method == "pagerank" and not self.model
                # Queries and trials of α may push, which follows links forwards.
                pushes = arguments.get("query") or any(files) or settings.diffusion.alpha == "auto"
                only_solves = directed and not pushes and {*tables} <= {"links", "nodes"}
                wanted = Wanted(tables=False, undirected=not directed, outgoing=not only_solves)
                corpus = passing_corpus(engine, tables, settings, out, wanted)
            if self.model:
                corpus = with_predicted_links(engine, corpus, self.model, settings, out)
            yield engine, corpus, settings, out
