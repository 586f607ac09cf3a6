"""Built-in checks. They need no model, and look only at what the change introduced."""

from collections.abc import Mapping

from forgehand.result import Finding
from forgehand.review.checks import conflict_markers, python_calls, removed_symbols, secrets, syntax
from forgehand.review.selection import EXCLUDED
from forgehand.symbols.index import ChangeIndex
from forgehand.vcs.change import Change, FileChange


def check_code(index: ChangeIndex, skipped: Mapping[str, str]) -> list[Finding]:
    change = index.change
    source = [file for file in change.files if file.path not in skipped]
    conflicts = list(conflict_markers.check(change, _any_text(change, skipped)))
    conflicted = {finding.path for finding in conflicts}
    source = [file for file in source if file.path not in conflicted]
    return [
        *conflicts,
        *(
            finding
            for module in (syntax, removed_symbols, python_calls)
            for finding in module.check(index, source)
        ),
    ]


def check_for_secrets(change: Change, skipped: Mapping[str, str]) -> list[Finding]:
    return list(secrets.check(change, _any_text(change, skipped)))


def _any_text(change: Change, skipped: Mapping[str, str]) -> list[FileChange]:
    """A token or a conflict marker does as much harm in a lock file as anywhere."""
    return [file for file in change.files if file.hunks and skipped.get(file.path) != EXCLUDED]
