"""Characters that a reader cannot see: controls, zero-width and direction marks, tags and selectors."""

import re

_INVISIBLE = (
    r"\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    r"\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_RUN = re.compile(f"[{_INVISIBLE}]+")
_JOINERS = ("\u200c", "\u200d", "\ufe0f\u200d")
_SELECTOR = re.compile(r"[\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_BLACK_FLAG = "\U0001f3f4"
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}


def strip_invisible(text: str) -> str:
    return _RUN.sub(lambda run: run[0] if _is_needed(run) else "", text)


def spell_invisible(text: str) -> str:
    """Write invisible characters as escapes, for text in which they may be the very point."""
    return _RUN.sub(lambda run: run[0] if _is_needed(run) else run[0].encode("unicode_escape").decode(), text)


def _is_needed(run: re.Match[str]) -> bool:
    """Whether this is the one joiner or selector that an emoji or a script such as Persian needs here."""
    before, after = run.string[run.start() - 1 : run.start()], run.string[run.end() : run.end() + 1]
    if run[0] in _FLAG_TAGS:
        return before == _BLACK_FLAG
    if run[0] == "\ufe0f" and after == "\N{COMBINING ENCLOSING KEYCAP}":
        return True
    if run[0] in _JOINERS:
        return before >= "\u0600"
    return before > "\xa0" and _SELECTOR.fullmatch(run[0]) is not None
