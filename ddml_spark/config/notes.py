"""Settings for notes and sites."""

from pydantic import Field

from ddml_spark.config.section import Section


class NoteSettings(Section):
    exclude: list[str] = Field(
        [], description="Notes to leave out, as patterns of paths from the collection's root: `templates/**`."
    )
    base_urls: list[str] = Field([], description="The site's own addresses. A link to one of them is internal.")
