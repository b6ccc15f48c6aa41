"""Settings for where tasks run. None of them changes a result."""

from pydantic import Field

from ddml_spark.config.section import Section

SUBMITTED = "submitted"
"""The master of a job under `spark-submit`, whose session is taken as it is."""


class EngineSettings(Section):
    master: str | None = Field(
        None, description="A Spark master such as local[*], yarn or sc://host. Without one, tasks run on threads."
    )
    scratch: str | None = Field(
        None, description="Storage for working files, which every task can reach. By default, inside the output."
    )
    workers: int | None = Field(None, ge=1, description="Tasks that run at once. By default, one for each core.")
    driver_input_mb: int = Field(
        8,
        ge=0,
        description="A stage with less input than this runs on the driver, since Spark would take longer to hand out "
        "its tasks than they take. With 0, none does.",
    )
    task_memory_mb: int | None = Field(
        None,
        ge=1,
        description="Memory that plans may count on for one task. By default 2048 on a cluster, and on one machine "
        "a worker's share of half its memory.",
    )
