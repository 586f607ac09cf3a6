"""What a run answered or wrote, in plain words."""

from collections import Counter

from forgehand.result import Check, Work
from forgehand.templating import plural


def headline(work: Work, *, is_partial: bool) -> str:
    files = plural(len(work.files), "file")
    if work.pull_request:
        done = "Opened a pull request"
    elif work.commit:
        done = f"Committed {files}" if work.files else "Updated the branch"
    elif work.files:
        done = f"Changed {files} without a commit"
    else:
        done = f"Answered {plural(len(work.outcomes), 'conversation')}" if work.outcomes else "Answered"
    if is_partial:
        return f"{done}, but stopped early"
    return f"{done}, but a check fails" if any(check.failed for check in work.checks) else done


def outcome(name: str) -> str:
    return name.replace("_", " ").capitalize()


def tally(work: Work) -> str:
    counts = Counter(outcome(entry.outcome).lower() for entry in work.outcomes)
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    return f"{plural(len(work.outcomes), 'conversation')}: {parts}"


def verdict(check: Check) -> str:
    if check.exit_code is None:
        return "was not run"
    return f"failed with exit code {check.exit_code}" if check.failed else "passed"
