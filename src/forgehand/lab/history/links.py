"""What a commit's message says of earlier changes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from forgehand.lab.history.cases import Certainty, LinkKind
from forgehand.lab.history.log import Commit, Log

_REFERENCE = re.compile(
    r"\b(?P<commit>[0-9a-f]{7,64})\b"
    r"|(?:(?<![\w/])#|\b(?:PR|pull request) #?|/pulls?/|(?<=^Reverts )\S+#)(?P<pull>\d{1,7})\b"
    r"|(?:(?<![\w/])!|\bMR !?|/merge_requests/)(?P<merge>\d{1,7})\b",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"[.;](?:\s|$)|\n\s*\n|\n(?=[A-Z][\w-]*:? |[*-] )")
_TRAILER = re.compile(r"\s*(?:fixes|broken-by|caused-by|introduced-(?:by|in)|regressed-(?:by|in)):", re.I)
_REVERT = re.compile(r"\s*(?:this (?:partially |partly )?reverts|reverts?)\b", re.I)
_REAPPLIED = re.compile(r'reapply\b|revert "revert\b', re.I)
_ACCUSING = re.compile(
    r"\b(?:regress\w*|broken?|breaks|caused by|fallout|(?:bug|mistake|oversight)s? (?:in|from|since|introduced))\b",
    re.I,
)
_ORIGIN = re.compile(r"\b(?:introduc\w+|caus\w+|since)\b", re.I)
_FOLLOWING = re.compile(r"\bfollow[- ]?up\b|\bamends?\b", re.I)
_COPIED = re.compile(r"cherry[- ]?pick|backport", re.I)
_REPAIR = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd])?|bug|regress\w*|crash\w*|leak\w*|broken|(?:in)?correct(?:ly)?|wrong\w*)\b",
    re.I,
)
_COSMETIC = re.compile(
    r"\b(?:typos?|spelling|grammar|docs?|documentation|comments?|lint\w*|style|formatting|whitespace"
    r"|indentation|warnings?|clippy|changelog|readme)\b",
    re.I,
)


class Link(NamedTuple):
    fix: Commit
    culprit: Commit
    kind: LinkKind
    certainty: Certainty


def named(commit: Commit, log: Log) -> Iterator[tuple[Commit, re.Match[str]]]:
    """The earlier changes that a message names, each with the place that names it."""
    for found in _REFERENCE.finditer(commit.message):
        number = found["pull"] or f"!{found['merge']}"
        other = log.commit(found["commit"]) if found["commit"] else log.pull(number)
        if other and other.depth > commit.depth:
            yield other, found


def links_of(commit: Commit, log: Log) -> Iterator[Link]:
    if not _REAPPLIED.match(commit.subject):
        for culprit, found in named(commit, log):
            if judged := _judge(commit, _sentence(found)):
                yield Link(commit, culprit, *judged)


def calls_itself_a_fix(commit: Commit) -> bool:
    return bool(_REPAIR.search(commit.subject)) and not _COSMETIC.search(commit.subject)


def _judge(commit: Commit, sentence: str) -> tuple[LinkKind, Certainty] | None:
    if _COPIED.search(sentence):
        return None
    if _REVERT.match(sentence):
        # A change is also reverted for reasons other than a defect.
        return "revert", "sure" if _REPAIR.search(commit.message.partition("\n")[2]) else "likely"
    if _COSMETIC.search(commit.subject) and not _ACCUSING.search(sentence):
        return None
    if _TRAILER.match(sentence):
        return "trailer", "sure"
    if _ACCUSING.search(sentence):
        return "mention", "sure"
    if _REPAIR.search(commit.message):
        points = _ORIGIN.search(sentence) or _FOLLOWING.search(sentence)
        return "mention", "likely" if points else "possible"
    return ("mention", "possible") if _FOLLOWING.search(sentence) else None


def _sentence(found: re.Match[str]) -> str:
    before = _SENTENCE_END.split(found.string[max(0, found.start() - 300) : found.end()])[-1]
    return before + _SENTENCE_END.split(found.string[found.end() : found.end() + 300], maxsplit=1)[0]
