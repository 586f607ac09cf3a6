"""What a failed command's output says of its cause."""

import re
from collections.abc import Sequence
from hashlib import sha256

from forgehand.result import Check

NOT_FOUND = (126, 127)
_VARIES = re.compile(
    r"\d+(\.\d+)? ?(ms|s|sec|seconds?)\b|duration_ms:? [\d.]+|0x[0-9a-f]+|\d\d:\d\d:\d\d[\d.,]*|/tmp/\S+"
    r"|(?<=line )\d+|(?<=\w:)\d+"
)
_NEEDS_NETWORK = re.compile(
    r"network is unreachable|name resolution|could not resolve|name or service not known|connection refused"
    r"|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|no such host|UnknownHost",
    re.IGNORECASE,
)
_IS_ABSENT = re.compile(
    r"no such file|not found|ENOENT|cannot (open|find)|can't|denied|read-only", re.IGNORECASE
)
_HOST_PATH = re.compile(r"(?<![\w.])(/(home|Users|root|mnt|opt|srv|data|var|etc)/|[A-Z]:\\)[^\s'\":,)]+")


def digest(*parts: str | bytes) -> str:
    data = (part if isinstance(part, bytes) else part.encode(errors="replace") for part in parts)
    return sha256(b"\0".join(data)).hexdigest()[:16]


def signature(check: Check) -> str:
    """The same for one failure, whatever its timings, addresses and line numbers."""
    return digest(check.command, str(check.exit_code), _VARIES.sub("", check.output))


def likely_causes(checks: Sequence[Check], *, has_network: bool) -> list[str]:
    lines = [line for check in checks for line in check.output.splitlines()]
    causes = []
    if any(map(_NEEDS_NETWORK.search, lines)):
        fix = (
            ""
            if has_network
            else " The sandbox has none: fetch in `sandbox.setup`, or set `sandbox.network`."
        )
        causes.append(f"A likely cause is that it needs the network.{fix}")
    if path := next(
        filter(None, (_HOST_PATH.search(line) for line in lines if _IS_ABSENT.search(line))), None
    ):
        causes.append(f"A likely cause is the hard-coded path `{path[0]}`, which the sandbox does not have.")
    return causes
