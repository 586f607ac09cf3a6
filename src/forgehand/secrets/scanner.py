"""Kingfisher's rules for several hundred vendors. They take seconds to compile, so ask sparingly."""

from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_LOADING = Lock()


def matching_rule(token: str) -> str | None:
    """The name of the rule that recognises this token. It is never tried against its vendor."""
    with _LOADING:
        scanner = _scanner()
    rules = (finding.rule_id for finding in scanner.scan(f"{token}\n") if finding.visible)
    return next((rule.partition(".")[2] for rule in rules), None)


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Its cache would lie outside forgehand's home.
    return Scanner(Rules(confidence="high", cache=False), base64=False)
