"""What people wrote, as a mode is given it, and cut to fit a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from forgehand.secrets.masking import mask
from forgehand.templating import render, templates
from forgehand.vcs.change import split_lines

_LEAST_SHARE = 400


@dataclass(frozen=True, slots=True)
class Said:
    author: str
    text: str
    standing: Literal["directs", "outsider", "own"] = "directs"
    """Only what comes from someone who `directs` forgehand is an instruction."""


@dataclass(frozen=True, slots=True)
class Topic:
    """A conversation on a line."""

    path: str
    line: int | None
    hunk: str
    said: Sequence[Said]


@dataclass(frozen=True, slots=True)
class Background:
    """The issue or pull request that a request is about."""

    kind: Literal["issue", "pull request"]
    title: str
    body: str
    said: Sequence[Said] = ()
    diff: str = ""
    paths: Sequence[str] = ()
    """Those that the pull request changes."""


def clipped(text: str, characters: int, *, keep_end: bool = False) -> str:
    """Masked first, as a cut could leave a part of a secret that no longer has its shape."""
    text = mask(text.strip("\n"))
    if len(text) <= characters:
        return text
    return f"[Cut.]\n{text[-characters:]}" if keep_end else f"{text[:characters]}\n[Cut.]"


def quoted(text: str, characters: int, *, keep_end: bool = False) -> str:
    """Every line is marked, so that none can pass for a part of the prompt."""
    return "\n".join(f"> {line}" for line in split_lines(clipped(text, characters, keep_end=keep_end)))


def fitted(said: Sequence[Said], characters: int) -> list[tuple[Said, str]]:
    """The first remark and the latest ones, each quoted. Short ones leave their room to the long."""
    count = max(characters // _LEAST_SHARE, 2)
    kept = said if len(said) <= count else [said[0], *said[1 - count :]]
    share = characters
    for left, length in zip(range(len(kept), 0, -1), sorted(len(one.text) for one in kept), strict=True):
        share = characters // left
        if length > share:
            break
        characters -= length
    return [(one, quoted(one.text, share)) for one in kept]


def prompt(template: str, /, **values: object) -> str:
    return render(__package__, template, **values)


templates(__package__).filters.update(clipped=clipped, quoted=quoted, fitted=fitted)
