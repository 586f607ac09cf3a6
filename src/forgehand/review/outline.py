"""The whole change at a glance, which every shard sees."""

from collections import Counter
from collections.abc import Mapping, Sequence

from forgehand.models.tokens import estimate_tokens
from forgehand.review.pieces import shown_path
from forgehand.templating import plural
from forgehand.vcs.change import FileChange


def outline(files: Sequence[FileChange], skipped: Mapping[str, str], max_tokens: int) -> list[str]:
    """A line for each file; where that is too long, a line for each folder, at the greatest depth that fits."""
    rows = [f"{shown_path(file.path)} ({shown_path(skipped.get(file.path, _size(file)))})" for file in files]
    for depth in (4, 3, 2, 1, 0):
        if estimate_tokens("\n".join(rows)) <= max_tokens:
            break
        folders = Counter("/".join(file.path.split("/")[:-1][:depth]) or "." for file in files)
        rows = [f"{shown_path(folder)}/ ({plural(count, 'file')})" for folder, count in folders.items()]
    return rows


def _size(file: FileChange) -> str:
    if file.status == "deleted":
        return "deleted"
    return f"+{sum(1 for _ in file.lines('+'))} -{sum(1 for _ in file.lines('-'))}"
