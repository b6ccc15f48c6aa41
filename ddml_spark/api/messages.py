"""The stages word their errors for the command line. A caller in Python gets the same in its own terms."""

import re

from ddml_spark.engine.location import Location

_SWITCHES = ("overwrite", "skip-unknown", "multi-label", "links-only", "unlinked", "undirected")
# Options that only a setting stands for.
_SETTINGS = {
    "allow-truncated": "wiki.allow_truncated",
    "namespaces": "wiki.namespaces",
    "depth": "ingest.depth",
    "scratch": "engine.scratch",
}
_VALUE = r"[^\s`,;]*[^\s`,;.]"
_REWORDINGS = {
    rf"--set ([\w.]+)=({_VALUE})": lambda key, value: f"settings={{{key!r}: {value!r}}}",
    rf"--column ([\w.]+)=({_VALUE})": lambda role, name: f"settings={{'tables.columns': {{{role!r}: {name!r}}}}}",
    r"--(method|preset|solver|top(?= all\b)) ([\w-]+)": lambda name, value: f"{name}={value!r}",
    rf"--({'|'.join(_SWITCHES)})\b": lambda name: f"{name.replace('-', '_')}=True",
    rf"--({'|'.join(_SETTINGS)})\b": lambda name: f"the setting {_SETTINGS[name]}",
    r"--([a-z][a-z-]*)": lambda name: f"`{name.replace('-', '_')}`",
    r"`ddml (ingest|features|train|score|suggest|evaluate|rank|classify)`": lambda name: f"`ddml_spark.{name}`",
}
_QUOTED = r"""((?<!\w)(?:'[^']*'|"[^"]*"))"""


def in_python_terms(message: str, inputs: Location) -> str:
    """Arguments in place of options, and of the files under `inputs` that held them. Quoted names stay as they are.

    >>> in_python_terms("/in/labels/part-0.parquet: no page '--out'. Add --skip-unknown.", Location.of("/in"))
    "`labels`: no page '--out'. Add skip_unknown=True."
    """
    message = re.sub(rf"{re.escape(str(inputs))}/([\w-]+)(?:/[\w.-]*\w)*", r"`\1`", message)
    pieces = re.split(_QUOTED, message)
    for pattern, reword in _REWORDINGS.items():
        pieces[::2] = [
            re.sub(rf"(?<![^\s(]){pattern}", lambda found, reword=reword: reword(*found.groups()), piece)
            for piece in pieces[::2]
        ]
    return "".join(pieces)
