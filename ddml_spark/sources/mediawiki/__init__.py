"""MediaWiki dumps: XML, SQL tables and CirrusSearch JSON."""

from ddml_spark.sources.mediawiki.articles import Article, parse_article, parse_articles
from ddml_spark.sources.mediawiki.dumps import Revision, is_dump, read_dumps, read_revisions

__all__ = ["Article", "Revision", "is_dump", "parse_article", "parse_articles", "read_dumps", "read_revisions"]
