"""Settings for building a corpus."""

from pydantic import Field

from ddml_spark.config.section import Section


class IngestSettings(Section):
    split_bytes: int = Field(32 << 20, ge=1, description="Input bytes for each reading task.")
    block_bytes: int = Field(32 << 20, ge=1, description="Rough size of the largest block of pages.")
    language: str | None = Field(
        None, description="The language of the text, as a code such as `de`. By default, what the source states."
    )
    categories: list[str] = Field([], description="Keep only the pages in these categories.")
    depth: int = Field(0, ge=0, description="Levels of subcategories whose pages count as a chosen category's.")
