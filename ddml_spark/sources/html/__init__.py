"""HTML, as a site's generator writes it or as it stands in a note."""

from ddml_spark.sources.html.page import parse_fragment, parse_page

__all__ = ["parse_fragment", "parse_page"]
