"""`ddml ingest`."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ddml_spark.cli.job import Job, option_groups
lazy from ddml_spark.stages.ingest import Inputs, ingest


def _table(help: str) -> Any:
    return Option(metavar="FILE", help=help, rich_help_panel="Plain tables")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    links: Annotated[str | None, _table("Rows of src, dst and perhaps weight.")] = None
    docs: Annotated[str | None, _table("Rows of name and text, or a folder of text files.")] = None
    word_counts: Annotated[str | None, _table("Rows of name, word and count.")] = None
    vectors: Annotated[str | None, _table("Rows of name and vector, used in place of NMF.")] = None
    categories: Annotated[str | None, _table("Rows of name and category.")] = None
    nodes: Annotated[str | None, _table("Names of pages, which need have no links: a table or a list.")] = None
    undirected: Annotated[
        bool, Option("--undirected", help="Read each link both ways.", rich_help_panel="Plain tables")
    ] = False
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Name a column, as in `src=citing`.", rich_help_panel="Plain tables"),
    ] = None

    def tables(self) -> dict[str, str]:
        kinds = ("links", "docs", "word_counts", "vectors", "categories", "nodes")
        return {kind: path for kind in kinds if (path := getattr(self, kind))}

    def settings(self) -> dict[str, Any]:
        if any("=" not in pair for pair in self.column or ()):
            raise BadParameter("write ROLE=NAME, as in src=citing.", param_hint="--column")
        return {
            "tables.undirected": self.undirected or None,
            "tables.columns": dict(pair.split("=", 1) for pair in self.column or ()),
        }


@dataclass(frozen=True, kw_only=True)
class InputOptions(TableOptions):
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="MediaWiki dumps, Markdown notes or a built site.")
    ] = None
    language: Annotated[str | None, Option(metavar="CODE", help="The language of the text, as in `de`.")] = None
    exclude: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Notes or folders to pass over, as in `templates/`.")
    ] = None
    base_url: Annotated[
        list[str] | None, Option(metavar="URL", help="The site's own address, so that links which spell it out count.")
    ] = None
    category: Annotated[list[str] | None, Option(metavar="NAME", help="Keep only this category's pages.")] = None
    depth: Annotated[int | None, Option(help="Levels of subcategories that --category takes in.")] = None
    namespaces: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Namespaces to read besides articles, as in `Draft,Help`.")
    ] = None
    allow_truncated: Annotated[bool, Option("--allow-truncated", help="Read a cut-off dump up to the cut.")] = False

    def inputs(self) -> Inputs:
        return Inputs(self.sources or (), self.tables())

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "ingest.categories": self.category or None,
            "ingest.depth": self.depth,
            "ingest.language": self.language,
            "notes.exclude": self.exclude or None,
            "notes.base_urls": self.base_url or None,
            "wiki.namespaces": [name.strip() for names in self.namespaces or () for name in names.split(",")] or None,
            "wiki.allow_truncated": self.allow_truncated or None,
        }


@option_groups
def command(job: Job, given: InputOptions) -> None:
    """Read dumps, notes or plain tables into a corpus."""
    inputs = given.inputs()
    with job.writing("corpus", inputs.paths, given.settings()) as (engine, settings, out):
        ingest(engine, inputs, settings, out)
