"""Who last changed each line."""

import re
from datetime import UTC, datetime, timedelta

from forgehand.vcs.change import Blame
from forgehand.vcs.git import Git

_RECORD = re.compile(
    r"^(?P<revision>[0-9a-f]{40,64}) \d+ (?P<line>\d+)[^\n]*\nauthor (?P<author>[^\n]*)\n"
    r".*?^author-time (?P<time>\d+)\n.*?^summary (?P<subject>[^\n]*)\n",
    re.MULTILINE | re.DOTALL,
)
_OPTIONS = ("--line-porcelain", "--no-textconv", "--no-ignore-revs-file", "--encoding=UTF-8")
_EPOCH = datetime.fromtimestamp(0, UTC)
_LAST_SECOND = 253_402_300_799


def blame(git: Git, commit: str, path: bytes, first: int, last: int) -> list[Blame]:
    """Empty if the range is not in the file."""
    output = git.attempt("blame", *_OPTIONS, f"-L{first},{last}", commit, "--", path).stdout
    return [
        Blame(int(found["line"]), found["revision"], found["author"], _date(found["time"]), found["subject"])
        for found in _RECORD.finditer(output.decode(errors="replace"))
    ]


def _date(seconds: str) -> str:
    return (_EPOCH + timedelta(seconds=min(int(seconds), _LAST_SECOND))).date().isoformat()
