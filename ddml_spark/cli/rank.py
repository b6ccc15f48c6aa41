"""`ddml rank`."""

from typing import Annotated

from typer import BadParameter, Option

from ddml_spark.cli.diffusion import DiffusionOptions
from ddml_spark.cli.job import Job, option_groups
lazy from ddml_spark.stages.rank import rank


@option_groups
def command(
    job: Job,
    diffusion: DiffusionOptions,
    query: Annotated[list[str] | None, Option(metavar="NAME", help="Rank from this page. May be repeated.")] = None,
    queries: Annotated[
        str | None, Option(metavar="FILE", help="Rows of name, and perhaps query and weight to form seed sets.")
    ] = None,
    targets: Annotated[str | None, Option(metavar="FILE", help="Rank only the pages that this lists.")] = None,
    unlinked: Annotated[bool, Option("--unlinked", help="Leave out the pages that a query is linked to.")] = False,
    top: Annotated[str | None, Option(metavar="K|all", help="Pages to keep for each query; 100 unless set.")] = None,
    method: Annotated[
        str | None, Option(metavar="diffusion|pagerank", help="Spread along links both ways, or only forwards.")
    ] = None,
) -> None:
    """Rank pages from each query, or overall without one."""
    if query and queries:
        raise BadParameter("give --query or --queries, not both.", param_hint="--query")
    options = {"rank.top": top, "rank.method": method, "rank.unlinked": unlinked or None}
    with diffusion.writing(job, "ranks", [queries, targets], options, query=query, has_targets=bool(targets)) as stage:
        rank(*stage, query or queries, targets)
