"""What a run wrote, for a person at a terminal."""

import json
from collections.abc import Iterator

from forgehand.publish import work_wording
from forgehand.result import Work

_FILES_LISTED = 20
_OUTPUT_LINES = 15


def work_lines(work: Work, run_id: str) -> Iterator[tuple[str, str]]:
    """Each line, with its style."""
    if work.output is not None:
        yield json.dumps(work.output, indent=2, ensure_ascii=False), ""
    width = max(map(len, ["Changed", *(entry.outcome for entry in work.outcomes)]))
    for entry in work.outcomes:
        style = "green" if entry.outcome.endswith("fixed") else "yellow"
        yield f"  {work_wording.outcome(entry.outcome):<{width}} {entry.location}", style
    yield from ((f"  {'Changed':<{width}} {path}", "cyan") for path in work.files[:_FILES_LISTED])
    if len(work.files) > _FILES_LISTED:
        yield f"  and {len(work.files) - _FILES_LISTED:,} more", "cyan"
    for check in work.checks:
        mark, style = ("✓", "green") if check.exit_code == 0 else ("✗", "red" if check.failed else "yellow")
        yield f"{mark} {check.command} {work_wording.verdict(check)}", style
        yield from ((f"    {line}", "dim") for line in check.output.splitlines()[-_OUTPUT_LINES:])
    if work.commit:
        yield f"Commit {work.commit[:10]} on {work.branch}", ""
    if work.pull_request:
        yield work.pull_request, "underline"
    if work.patch:
        yield f"To take the changes: forgehand view {run_id} --patch | git apply", ""
