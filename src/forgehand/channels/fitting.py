"""Cutting a message to a service's limit, at the end of a sentence."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator

from forgehand.channels.wording import address
from forgehand.publish import fences

_SENTENCE_END = re.compile(r"[.!?](?=\s)|[\u3002\uff01\uff1f]|\S(?=\n\n|\n\|)")
_LONGEST_SENTENCE = 400
_BEYOND_EVERY_LIMIT = 40_000


def fit(markdown: str, report_url: str | None, fits: Callable[[str], bool]) -> str:
    """The longest start of the text that `fits`, with a link to the whole."""
    url = address(report_url)
    whole = f"{markdown}\n\n[Full report]({url})" if url else markdown
    if len(whole) < _BEYOND_EVERY_LIMIT and fits(whole):
        return whole
    notice = f"Shortened to fit. [Read the rest]({url})" if url else "Shortened to fit."

    def until(end: int) -> str:
        return f"{_closed(markdown[:end])}\n\n{notice}"

    ends = list(_ends(markdown[:_BEYOND_EVERY_LIMIT]))
    fitting = bisect_left(ends, True, key=lambda end: not fits(until(end)))
    return until(ends[fitting - 1]) if fitting else notice


def _ends(text: str) -> Iterator[int]:
    """Where a cut may go. Text with no sentences still has places."""
    last = 0
    for end in [*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]:
        yield from range(last + _LONGEST_SENTENCE, end, _LONGEST_SENTENCE)
        yield (last := end)


def _closed(start: str) -> str:
    """Code that a cut left open would swallow the notice."""
    last = list(fences.split(start.split("\n")))[-1]
    return f"{start}\n{last.missing_fence}" if isinstance(last, fences.Code) else start
