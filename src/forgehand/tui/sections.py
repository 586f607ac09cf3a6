"""What there is to see of a run. Stored text is only ever shown as text."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from forgehand.lab.history.records import Benchmark, is_benchmark
from forgehand.lab.history.wording import figures
from forgehand.lab.records import MODE, Check, Problem, Report, Trial
from forgehand.lab.report.terminal import STYLES, show_diagnosis
from forgehand.publish import wording
from forgehand.publish.terminal import SEVERITY_STYLES, Terminal, plain
from forgehand.result import Failure, Finding, Result

_COVERAGE_STYLES = {"reviewed": "green", "cached": "green", "skipped": "dim", "unreviewed": "bold red"}


@dataclass(frozen=True, slots=True)
class Entry:
    label: Text
    detail: Callable[[], RenderableType]
    is_problem: bool
    more_words: str = ""

    def mentions(self, word: str) -> bool:
        return word in f"{self.label.plain} {self.more_words}".casefold()


def line(text: str, style: str = "") -> Text:
    return plain(" ".join(text[:500].split()), style)


def sections(result: Result) -> dict[str, list[Entry]]:
    """Those that are not empty."""
    report = Report.of(result) if result.mode == MODE and result.lab else None
    found = {
        "Overview": list(_overview(result)),
        "Findings": [_finding(finding) for finding in result.findings],
        "Files": list(_coverage(result)),
        "Checks": [entry for trial in report.trials for entry in _checks(trial)] if report else [],
    }
    return {name: entries for name, entries in found.items() if entries}


class _Collector(Console):
    def __init__(self) -> None:
        super().__init__(force_terminal=True)
        self.parts: list[RenderableType] = []

    def print(self, *objects: Any, **options: Any) -> None:
        self.parts += (Text(part) if isinstance(part, str) else part for part in objects or [""])


class _Page(Terminal):
    """Collects what `forgehand view` would print."""

    console: _Collector

    def __init__(self) -> None:
        self.console = _Collector()

    def of_result(self, result: Result) -> RenderableType:
        self.result(result)
        ending, self.console.parts = self.console.parts[1:], []
        if result.mode == MODE and result.lab:
            show_diagnosis(self, result)
        return Group(*self.console.parts, *ending)

    def of_finding(self, finding: Finding) -> RenderableType:
        super()._finding(finding)
        return Group(*self.console.parts)

    def of_failure(self, failure: Failure) -> RenderableType:
        self.failure(failure)
        return Group(*self.console.parts, Text(), plain(failure.details, "dim"))

    def _finding(self, finding: Finding) -> None:
        """Findings have a tab of their own."""


def _overview(result: Result) -> Iterator[Entry]:
    if is_benchmark(result):
        for score in Benchmark.of(result).scores:
            yield Entry(
                _labelled("Score", "bold cyan", score.variant), partial(_fields, figures(score)), False
            )
    label = _labelled("Summary", "bold", wording.headline(result))
    yield Entry(label, lambda: _Page().of_result(result), bool(result.exit_code), result.summary)
    if failure := result.failure:
        label = _labelled("Failure", "bold yellow", failure.category)
        yield Entry(label, lambda: _Page().of_failure(failure), True, failure.message)


def _finding(finding: Finding) -> Entry:
    label = _labelled(finding.severity.upper(), SEVERITY_STYLES[finding.severity], finding.title)
    label.append("  ").append(line(wording.location(finding), "cyan"))
    return Entry(
        label, lambda: _Page().of_finding(finding), finding.blocks, f"{finding.category} {finding.body}"
    )


def _coverage(result: Result) -> Iterator[Entry]:
    for file in result.coverage:
        label = _labelled(file.status, _COVERAGE_STYLES[file.status], file.path, width=10)
        titles = (f"Line {f.line}: {f.title}" for f in result.findings if f.path == file.path)
        fields = {
            "File": file.path,
            "Status": file.status,
            "Reason": file.reason,
            "Findings": "\n".join(titles),
        }
        yield Entry(label, partial(_fields, fields), file.status == "unreviewed", file.reason or "")


def _checks(trial: Trial) -> Iterator[Entry]:
    name = f"{trial.scenario} #{trial.number}"
    if problem := trial.problem:
        label = _labelled("no result", STYLES["inconclusive"], f"{name}: {problem.phase}", width=9)
        yield Entry(label, partial(_problem, problem), True, f"{problem.category} {problem.message}")
    for check in trial.checks:
        state = "pass" if check.passed else "fail" if check.required else "advisory"
        label = _labelled(state, STYLES.get(state, "yellow"), f"{name}: {check.name}", width=9)
        words = " ".join([check.expected, check.observed, *(item.excerpt for item in check.evidence)])
        yield Entry(label, partial(_check, check), not check.passed, words)


def _check(check: Check) -> RenderableType:
    fields = {"Check": check.name, "Expected": check.expected, "Observed": check.observed}
    facts = _fields({**fields, "Why": check.explanation, "Judge": check.judge})
    evidence = (
        part
        for item in check.evidence
        for part in (plain(f"\nEvidence: {item.source}", "cyan"), plain(item.excerpt))
    )
    return Group(facts, *evidence)


def _problem(problem: Problem) -> RenderableType:
    more = f"forgehand explain {problem.category}"
    return _fields({"Phase": problem.phase, "Cause": problem.message, "More": more})


def _labelled(mark: str, style: str, text: str, *, width: int = 7) -> Text:
    return Text.assemble((mark, style), " " * (width + 2 - len(mark)), line(text))


def _fields(fields: Mapping[str, str | None]) -> RenderableType:
    table = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, value in fields.items():
        if value:
            table.add_row(name, plain(value))
    return table
