"""Find what may be a secret, by its shape.

Every file that a model reads passes through here, so nothing is loaded and no pattern backtracks far.
Most vendors' tokens share one shape, a short prefix and a random body, which is enough to mask them.
Only the everyday kinds are named here; `scanner` knows the rest.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from forgehand.secrets import pem
from forgehand.secrets.randomness import looks_random


class Secret(NamedTuple):
    """A span within one line."""

    start: int
    end: int
    kind: str
    context: str = ""
    """The name that an `assigned` value is given, or the host that a `url_password` is for."""


_EVERYDAY = {
    "aws_key_id": r"A[KS]IA[A-Z0-9]{16}",
    "github": r"gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{70,255}",
    "gitlab": r"gl(?:pat|dt|rt|cbt|ptt|oas|agent|soat|ft|imt)-[\w-]{20,300}(?:\.\w{2}\.\w{9}|\.\w{9})?",
    "slack": r"xox[abeprs]-\d[\w-]{20,255}",
    "stripe": r"[rs]k_live_[A-Za-z0-9]{20,255}",
    "anthropic": r"sk-ant-[a-z]+\d\d-[\w-]{40,255}",
    "openai": r"sk-(?:proj|svcacct|admin)-[\w-]{40,255}|sk-[A-Za-z0-9]{48}",
    "google": r"AIza[\w-]{35}",
    "npm": r"npm_[A-Za-z0-9]{36}",
    "jwt": r"eyJ[\w-]{17,2000}+\.eyJ[\w-]++\.[\w-]{20,}+",
}
_EVERYDAY_START = re.compile(rb"A[KS]IA|AIza|gh[pousr]_|github_pat_|gl[a-z]{2,5}-|xox|[rs]k[_-]|npm_|eyJ")
_EVERYDAY_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9+])|(?<=\\[nrt])|(?<=%\w\w))(?:{})(?![A-Za-z0-9])".format(
        "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _EVERYDAY.items())
    ).encode()
)
_PREFIXED = re.compile(
    rb"(?<![+/\\.])(?!sha\d|md5|commit|rev|pk_)(?:[a-z][a-z0-9]{1,11}|[A-Z][A-Z0-9]{1,7})[_-]"
    rb"(?:[a-z0-9]{1,10}[_-]){0,3}(?=[\w-]{0,60}?[A-Za-z0-9]{20})(?P<body>[\w-]{24,}+)(?![+/]|\.[a-z]{1,5}\b)"
)
_DOTTED = re.compile(rb"\b(?:SG|ya29|hv[sb]|dp\.[a-z]{2}|sk|sl)\.(?P<body>[\w-]{20,}+(?:\.[\w-]{20,}+)*+)")
_WEBHOOK = re.compile(
    rb"://(?:hooks\.slack\.com/\w++/T\w++/\w++|discord(?:app)?\.com/api/webhooks/\d++)/([\w-]{20,}+)"
)
_URL_PASSWORD = re.compile(rb"://[^\s:/@\"'`]{0,100}+:([^\s/\"'`]{3,200})@([\w.-]{1,255}|[$<{\[])")
_NOT_A_PASSWORD = re.compile(
    rb"^[$%<\[(*]|[{}]|\$\w+$|^(?:pass(?:wd|word)?|pwd|secret|token)$", re.IGNORECASE
)
_NAME_WORDS = (b"key", b"secret", b"token", b"pass", b"pwd", b"auth", b"credential", b"bearer")
_ASSIGNED = re.compile(
    rb"""[\w.-]{0,40}+(?:
        \\?["']?\]?[ \t]{0,40}+(?::[ ]?&?\w{3,6}[ ]?=|[ ]string[ ]=|:=|=>|={1,3}|[:>]
            |(?<=["']),|\((?=["']))[ \t]{0,40}+
        | [ \t]{1,40}+(?=["']) | (?<=bearer)[ ] )
    (?P<quote>[bru@]?\\?["'`])?(?:(?:bearer|basic|token)[ ])?
    (?P<value>(?(quote)[^\s"'`\\]{8,4096}+(?=\\?["'`])|[\w+/~!@\#.-]{8,4096}+={0,2}(?![\w(\[])))""",
    re.VERBOSE,
)
_NAME_BEFORE = re.compile(rb"[\w.-]*\Z")
_NAME_AFTER = re.compile(rb"[\w.-]{0,40}")
_NOT_SECRET_NAME = re.compile(
    rb"pub|author(?!iz)|keyword|passed|passes|bypass|compass|(?:id|url|uri|path|file|name|hash|sha\d*)$"
)
_NOT_A_VALUE = re.compile(rb"://|::|[$#]\{|\{\{|%[s(]|\{\w*\}|^[./]\w+/|^0x|\?|\(.*\)|\[.*\]")
_BARE_LINE = re.compile(rb"[^\w\n]{0,80}+(?:\\n[^\w\n]{0,80}+)?(?:\n|\Z)")


def _marking(alphabet: str) -> bytes:
    return bytes(ord("x" if chr(byte) in alphabet else " ") for byte in range(256))


_TOKEN_CHARACTERS = _marking(string.ascii_letters + string.digits + "_-")
_BASE64_CHARACTERS = _marking(string.ascii_letters + string.digits + "+/")


def find_secrets(text: str) -> list[Secret]:
    """Possible secrets in order, none overlapping. Of two that start together, the better known is kept."""
    # One byte for each character, so that positions carry over.
    data = text.encode("ascii", "replace")
    blocks = list(pem.blocks(text))
    public = {start for block in blocks if not block.is_private for start, _ in block.body}
    found = [Secret(*span, "private_key") for block in blocks if block.is_private for span in block.body]
    found += [*_tokens(data), *_in_urls(data), *_assigned(data)]
    found += (secret for secret in _bare_base64(data) if secret.start not in public)
    apart: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if not apart or secret.start >= apart[-1].end:
            apart.append(secret)
        elif secret.end > apart[-1].end:
            apart[-1] = apart[-1]._replace(end=secret.end)
    return apart


def _runs(data: bytes, characters: bytes, shortest: int) -> Iterator[tuple[int, int]]:
    """Long runs of these characters. Plain searching is many times quicker than a pattern."""
    marks, needle, end = data.translate(characters) + b" ", b"x" * shortest, 0
    while (start := marks.find(needle, end)) >= 0:
        end = marks.find(b" ", start)
        yield start, end


def _tokens(data: bytes) -> Iterator[Secret]:
    for start, end in _runs(data, _TOKEN_CHARACTERS, 20):
        for hint in _EVERYDAY_START.finditer(data, start, end):
            if match := _EVERYDAY_TOKEN.match(data, hint.start()):
                yield Secret(*match.span(), str(match.lastgroup))
        match = _PREFIXED.match(data, start)
        if (
            not match
            and data[start - 1 : start] == b"."
            and (dotted := _DOTTED.search(data, max(start - 6, 0), start + 20))
        ):
            match = _DOTTED.match(data, dotted.start())
        if match and _has_random_core(match["body"].decode()):
            yield Secret(*match.span(), "prefixed")


def _has_random_core(body: str) -> bool:
    """Long names such as `IFT_PROPDOCSWIRELESSDOWNSTREAM` are hard to pronounce too, but lack digits."""
    core = max(re.split("[._-]", body), key=len)
    capitals = sum(map(str.isupper, core)) / max(len(core), 1)
    return (not core.isalpha() or 0.3 < capitals < 0.7) and looks_random(core)


def _in_urls(data: bytes) -> Iterator[Secret]:
    for match in _WEBHOOK.finditer(data):
        yield Secret(*match.span(1), "webhook")
    for match in _URL_PASSWORD.finditer(data):
        if not _NOT_A_PASSWORD.search(match[1]):
            yield Secret(*match.span(1), "url_password", match[2].decode())


def _assigned(data: bytes) -> Iterator[Secret]:
    lower = data.lower()
    for word in _NAME_WORDS:
        position = 0
        while (start := lower.find(word, position)) >= 0:
            position = start + len(word)
            if not (match := _ASSIGNED.match(lower, position)):
                continue
            value = data[match.start("value") : match.end("value")]
            if _NOT_A_VALUE.search(value[:200]) or not _is_generated(
                value.decode(), word, bool(match["quote"])
            ):
                continue
            name = _name_around(lower, start)
            if not _NOT_SECRET_NAME.search(name):
                position = match.end()
                yield Secret(*match.span("value"), "assigned", name.decode())


def _is_generated(value: str, word: bytes, is_quoted: bool) -> bool:
    has_digit = any(map(str.isdigit, value))
    if word in (b"pass", b"pwd", b"secret") and has_digit:
        is_name = re.fullmatch(r"[a-z0-9]*[_./-][a-z0-9_./-]*|[A-Z0-9_]+", value)
        if is_quoted and not is_name:
            return True  # People make passwords of words.
        if not is_name and (looks_random(value) or re.search("[!@#]", value)):
            return True
    return _is_long_and_random(value, (12 if is_quoted else 16) + (0 if has_digit else 6))


def _is_long_and_random(value: str, shortest: int) -> bool:
    if len(value) < shortest or not re.search("[A-Za-z0-9]{8}", value):
        return False
    return looks_random(value) or (value.isalnum() and len(re.findall(r"\d+", value)) > 1)


def _name_around(lower: bytes, position: int) -> bytes:
    before = _NAME_BEFORE.search(lower, max(position - 40, 0), position)
    after = _NAME_AFTER.match(lower, position)
    assert before and after, "both patterns match the empty string"
    return before[0] + after[0]


def _bare_base64(data: bytes) -> Iterator[Secret]:
    """An AWS secret key with no name beside it, or a line of a private key whose header is out of sight."""
    for start, end in _runs(data, _BASE64_CHARACTERS, 40):
        is_aws_sized = end - start == 40 and not data.endswith((b".", b"%", b"@", b"-", b"}"), 0, start)
        if is_aws_sized or (end - start in (64, 70) and _BARE_LINE.match(data, end)):
            value = data[start:end].decode()
            if not (value.islower() or value.isupper() or "ABCDEFGHIJ" in value) and looks_random(value):
                yield Secret(start, end, "base64")
