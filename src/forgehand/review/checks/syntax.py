"""Report a file that parsed before the change and no longer does."""

import re
from collections.abc import Iterator, Sequence

from forgehand.result import Finding
from forgehand.symbols.edits import nearest_changed_line, touches
from forgehand.symbols.index import ChangeIndex
from forgehand.symbols.languages import family_of, is_test
from forgehand.symbols.syntax import SyntaxProblem, first_error
from forgehand.vcs.change import FileChange

_SAMPLE = r"(?i)(?:^|[/_.-])(?:fixtures?|test-?_?data|templates?|snapshots?|corpus|test-?_?cases)_*/|\{\{"
_MEANT_TO_FAIL = (
    r"(?i)invalid|broken|malformed|bad|corrupt|error|fail|syntax|/(?:data|cases|ui|resources|samples)/"
)
_PREPROCESSOR = r"\s*#\s*(?:if|el|endif|define)|.*\\$"


def check(index: ChangeIndex, files: Sequence[FileChange]) -> Iterator[Finding]:
    for file in files:
        if _can_judge(index, file) and (problem := _new_problem(index, file)):
            side, line = nearest_changed_line(file, problem.line)
            yield Finding(
                path=file.path,
                line=line,
                end_line=line,
                side=side,
                severity="blocker" if problem.certain else "minor",
                category="correctness",
                confidence=0.98 if problem.certain else 0.7,
                title="This file does not parse" if problem.certain else "This file may not parse",
                body=f"The parser stops at line {problem.line}: {problem.message}."
                + ("" if problem.certain else " Ignore this if the syntax is newer than the parser."),
                source="check:syntax",
            )


def _can_judge(index: ChangeIndex, file: FileChange) -> bool:
    if file.kind != "text" or file.status == "deleted" or not file.hunks:
        return False
    if re.search(_SAMPLE, file.path) or (is_test(file.path) and re.search(_MEANT_TO_FAIL, file.path)):
        return False
    return index.change.whole_files or file.status == "added"


def _new_problem(index: ChangeIndex, file: FileChange) -> SyntaxProblem | None:
    family = family_of(file.path)
    if family and _parses_at_a_glance(index, file):
        return None
    if not (problem := first_error(file.path, index.head.text(file.path))):
        return None
    if family in ("c", "c_sharp"):
        lines = (line.text for hunk in file.hunks for line in hunk.lines)
        if any(re.match(_PREPROCESSOR, line) for line in lines) or (family == "c" and not problem.certain):
            return None
    before = None if file.status == "added" else first_error(file.path, index.base.text(file.old_path))
    return problem if before is None or (problem.certain and not before.certain) else None


def _parses_at_a_glance(index: ChangeIndex, file: FileChange) -> bool:
    """Reuse the index's parse. Python's grammar is lax, so the compiler also reads what was touched."""
    parsed = index.head.parsed(file.path)
    if not parsed.clean or family_of(file.path) != "python":
        return parsed.clean
    [edit] = index.edits([file])
    lines = list(index.head.lines(file.path))
    for each in parsed.definitions:
        if not each.local and not touches(edit.touched, each.first - 1, each.last):
            header = lines[each.first - 1]
            if header:
                stub = header.removesuffix(header.lstrip()) + "pass"
                lines[each.first - 1 : each.last] = [stub] + [""] * (each.last - each.first)
    return first_error(file.path, "\n".join(lines)) is None
