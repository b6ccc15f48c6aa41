"""The files of `suggest --draft`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from ddml_spark.config.tables import TableSettings
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.linking.drafts import DraftSource
from ddml_spark.sources.files import encoding_of
from ddml_spark.sources.note import BrokenNote
from ddml_spark.stages.suggest.parsing import parse, syntax_of
from ddml_spark.stages.suggest.tasks import Suggesting, Written
from ddml_spark.store.corpus import Corpus

_MARKDOWN = (".md", ".markdown", ".mdx")


def named_drafts(paths: Sequence[str], corpus: Corpus) -> dict[Location, str]:
    """Each file, with the name that its page would have: its path inside the collection, or else its own name."""
    root = corpus.locate(corpus.manifest["root"]) if "root" in corpus.manifest else None
    drafts = {}
    for path in paths:
        if not (files := [file for match in Location.of(path).glob() for file in match.walk()]):
            raise DdmlError(f"{path} does not exist, or holds no drafts. Check the path.")
        for file in files:
            inside = PurePosixPath(file.relative_to(root) if root and file.uri.startswith(f"{root}/") else file.name)
            drafts[file] = str(inside.with_suffix(""))
    name, count = Counter(drafts.values()).most_common(1)[0]
    if count > 1:
        raise DdmlError(f"{count} drafts would be the page {name!r}. Rename one, or give them one at a time.")
    return drafts


def link_drafts(job: Suggesting, drafts: dict[Location, str], settings: TableSettings) -> Written:
    corpus, tables = job.scorer.view.index.corpus, []
    for file, name in drafts.items():
        try:
            text = (content := file.read_bytes()).decode(encoding_of(content, settings))
            parsed = parse(
                corpus, "markdown" if file.name.lower().endswith(_MARKDOWN) else syntax_of(corpus), text, name
            )
        except (BrokenNote, UnicodeError) as error:
            raise DdmlError(f"Cannot read the draft {file}: {error}") from None
        tables.append(job.outgoing(DraftSource(job.scorer.view, parsed, name)))
    return job.write(0, tables)
