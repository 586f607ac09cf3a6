"""Built-in checks. They need no model, and look only at what the change introduced."""

from collections.abc import Mapping

from forgehand.result import Finding
from forgehand.review.checks import conflict_markers, python_calls, removed_symbols, secrets, syntax
from forgehand.review.selection import EXCLUDED
from forgehand.symbols.index import ChangeIndex


def run_checks(index: ChangeIndex, skipped: Mapping[str, str]) -> list[Finding]:
    change = index.change
    source = [file for file in change.files if file.path not in skipped]
    # A token or a conflict marker does as much harm in a lock file as anywhere.
    any_text = [file for file in change.files if file.hunks and skipped.get(file.path) != EXCLUDED]
    conflicts = list(conflict_markers.check(change, any_text))
    conflicted = {finding.path for finding in conflicts}
    source = [file for file in source if file.path not in conflicted]
    return [
        *conflicts,
        *secrets.check(change, any_text),
        *(
            finding
            for module in (syntax, removed_symbols, python_calls)
            for finding in module.check(index, source)
        ),
    ]
