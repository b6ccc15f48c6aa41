"""Settings for MediaWiki dumps."""

from pydantic import Field

from ddml_spark.config.section import Section


class WikiSettings(Section):
    allow_truncated: bool = Field(False, description="Read a cut-off dump up to the cut, instead of refusing it.")
    namespaces: list[str | int] = Field([], description="Namespaces to read besides articles, by name or number.")
    category_aliases: list[str] = Field(
        [], description="Prefixes for `Category` beyond those of the wiki's dump and of its language."
    )
