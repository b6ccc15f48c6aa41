"""A manifest's counts as a line of text."""

from collections.abc import Mapping

_FILE_REASONS = {"files ending in ": "", "files with no ending": "with no ending"}
_MOST_ENDINGS = 4


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def left_out(dropped: Mapping[str, int]) -> str:
    """The largest first, and then the files that were not read, as one item."""
    reasons: dict[str, int] = {}
    endings: dict[str, int] = {}
    for reason, count in sorted(dropped.items(), key=lambda item: -item[1]):
        if lead := next((lead for lead in _FILE_REASONS if reason.startswith(lead)), None):
            endings[reason.replace(lead, _FILE_REASONS[lead])] = count
        else:
            reasons[reason] = count
    if endings:
        commonest = counted(dict(list(endings.items())[:_MOST_ENDINGS])) + ", …" * (len(endings) > _MOST_ENDINGS)
        reasons[f"other files ({commonest})"] = sum(endings.values())
    return counted(reasons)
