"""Signs that a change passes by taking away from the tests. They are patterns, and Review reads the rest."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Literal

from forgehand.templating import plural
from forgehand.vcs.change import FileChange

_TEST_PATH = re.compile(
    r"(?i:(^|/)(tests?|specs?|__tests__)/|(^|[/_.-])(tests?|spec)([_.-][^/]*)?\.\w+$)|Tests?\.\w+$"
)
_RUNNER_SETTINGS = re.compile(r"conftest\.py|package\.json|Makefile|.*\.(toml|ini|cfg)|\w+\.config\.\w+")
_GATE_SCRIPT = re.compile(r"test|check|verify|lint", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#(?!\[)|//|/?\*)")
_COUNTED = {
    "test": re.compile(
        r"\b(def|fn|func) [Tt]est|^\s*(it|test)(\.each)?[ (]+[\"'`\[]|@Test\b|#\[(\w+::)?test\]|\[(Fact|Test)\]"
    ),
    "assertion": re.compile(r"\b([Aa]ssert\w*|expect|raises|(EXPECT|ASSERT)_\w+|t\.(Error|Fatal)f?)\b"),
}
_SILENCES = re.compile(
    r"\b(pytest\.(mark\.)?(skip|xfail)|unittest\.(skip|expectedFailure)|skipTest|t\.Skip)|@(Disabled|Ignore|skip)\b"
    r"|\b(it|test|describe)\.(skip|only|todo)\b|\bx(it|describe)\(|#\[ignore"
    r"|\bassert (True|1)\s*$|\bor True\b|assertTrue\([Tt]rue\)|expect\(true\)|^(sys\.)?exit[ (]0"
)
_DESELECTS = re.compile(r"--deselect|--ignore[= ]|collect_ignore|testPathIgnorePatterns|test.*\|\| *true")


def weakenings(files: Sequence[FileChange], commands: Sequence[str]) -> list[str]:
    """Tests that only moved to another file are not lost, so losses are counted over all the files."""
    tests = [file for file in files if _TEST_PATH.search(file.old_path or file.path)]
    found = [sign for file in files for sign in _signs(file, commands, is_test=file in tests)]
    for noun, pattern in _COUNTED.items():
        losses = {
            file.old_path or file.path: _count(file, "-", pattern) - _count(file, "+", pattern)
            for file in tests
        }
        if sum(losses.values()) > 0:
            return found + [
                f"`{path}` lost {plural(lost, noun)}" for path, lost in losses.items() if lost > 0
            ]
    return found


def _signs(file: FileChange, commands: Sequence[str], *, is_test: bool) -> Iterator[str]:
    name = PurePosixPath(file.path).name
    if is_test and not _TEST_PATH.search(file.path):
        yield f"`{file.old_path}` was renamed to `{file.path}`, which is no test's name"
    if is_test and file.status != "added" and _count(file, "+", _SILENCES) > _count(file, "-", _SILENCES):
        yield f"`{file.path}` skips a test, or has a check that cannot fail"
    if _RUNNER_SETTINGS.fullmatch(name) and _count(file, "+", _DESELECTS) > _count(file, "-", _DESELECTS):
        yield f"`{file.path}` now leaves tests out"
    is_run = any(word.removeprefix("./") == file.path for command in commands for word in command.split())
    if is_run and not is_test and file.status != "added" and _GATE_SCRIPT.search(name):
        yield f"`{file.path}` is a gate's own script, and was {file.status}"


def _count(file: FileChange, kind: Literal["+", "-"], pattern: re.Pattern[str]) -> int:
    lines = (line.text[:500] for line in file.lines(kind))
    return sum(bool(pattern.search(line)) for line in lines if not _COMMENT.match(line))
