"""The dumps and the notes among the files, folders and patterns that the user names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.sources.markdown import Collection
from ddml_spark.sources.markdown.collection import unique_names
from ddml_spark.sources.markdown.endings import HTML, MARKDOWN, MEDIA, ending_of
from ddml_spark.sources.mediawiki import is_dump

_BUILDERS = {".rst": "sphinx-build -b html", ".adoc": "asciidoctor or antora", ".org": "Org's HTML export"}
_BUILDERS |= dict.fromkeys((".qmd", ".rmd", ".ipynb"), "quarto render")


def find_sources(sources: Sequence[str], settings: Settings) -> tuple[list[Location], Collection | None]:
    dumps: dict[Location, None] = {}
    files: dict[Location, int] = {}
    roots: dict[Location, list[Location]] = {}
    for source in sources:
        matches = Location.of(source).glob()
        if not matches:
            raise DdmlError(f"{source} does not exist. Check the path.")
        found = {file: size for match in matches for file, size in match.walk().items()}
        own_dumps = dumps_among(found)
        dumps.update(dict.fromkeys(own_dumps))
        # A web page beside a dump is the server's list of files.
        if own_dumps and not any(file.uri.lower().endswith(MARKDOWN) for file in found):
            continue
        files |= found
        roots.setdefault(_root(source), []).extend(found)
    if not roots:
        return list(dumps), None
    for dump in dumps:
        files.pop(dump, None)
    collection = Collection.open(_common_folder(list(roots)), settings, files)
    _refuse_without_pages(collection, roots)
    if dumps and len(roots) > 1:
        # A draft stands for the article of its name, whichever folder it is in.
        own = {
            file.relative_to(collection.rules.root): file.relative_to(root) for root in roots for file in roots[root]
        }
        collection.names = unique_names({file: own[file] for file in collection.names})
    return list(dumps), collection


def dumps_among(files: Iterable[Location]) -> list[Location]:
    return [file for file in files if not file.uri.lower().endswith(MARKDOWN + HTML + MEDIA) and is_dump(file)]


def _root(source: str) -> Location:
    """The deepest folder that holds all that a file, folder or pattern names."""
    root = Location.of(source)
    while not root.is_folder():
        root = root.parent
    return root


def _common_folder(roots: list[Location]) -> Location:
    levels = zip(*(root.uri.split("/") for root in roots), strict=False)
    steps = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    if not steps or (steps[0] and len(steps) < 3):
        raise DdmlError(
            f"Notes are one collection, but no folder holds {' and '.join(map(str, roots))}. Copy them to one."
        )
    return Location("/".join(steps) or "/")


def _refuse_without_pages(collection: Collection, roots: dict[Location, list[Location]]) -> None:
    for root, files in roots.items():
        if not any(file.uri.lower().endswith(MARKDOWN + HTML) for file in files):
            raise _no_notes(files[0] if len(files) == 1 else root, files)
    if not collection.names:
        left_out = "".join(f" Left out: {count:,} {reason}." for reason, count in collection.skipped.most_common(3))
        raise DdmlError(f"{collection.rules.root} holds no pages.{left_out}")


def _no_notes(source: Location, files: Iterable[Location]) -> DdmlError:
    endings = Counter(ending_of(file.name) for file in files)
    if unbuilt := next((ending for ending, _ in endings.most_common() if ending in _BUILDERS), None):
        fix = f"Build its {unbuilt} files with {_BUILDERS[unbuilt]}, and name the folder of HTML pages."
    else:
        fix = "Give a table with the option for its kind, such as --links or --docs."
    return DdmlError(f"{source} is no MediaWiki dump and holds no Markdown notes or HTML pages. {fix}")
