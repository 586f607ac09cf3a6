"""Report Python calls that fitted a function before the change and no longer do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forgehand.result import Finding
from forgehand.symbols.edits import Edit, nearest_changed_line, touches
from forgehand.symbols.index import ChangeIndex, SymbolIndex
from forgehand.symbols.languages import family_of
from forgehand.symbols.outline import Definition
from forgehand.symbols.python.resolver import Resolver
from forgehand.symbols.python.signatures import Signature, signature_of
from forgehand.vcs.change import FileChange

_MOST_FILES_PER_FUNCTION = 200
_MOST_LISTED = 10


class _Narrowed(NamedTuple):
    """A function that may refuse a call which it used to take."""

    file: FileChange
    definition: Definition
    old: Signature
    new: Signature

    @property
    def called_as(self) -> str:
        return self.definition.owner if self.definition.name == "__init__" else self.definition.name


def check(index: ChangeIndex, files: Sequence[FileChange]) -> Iterator[Finding]:
    if not index.change.whole_files:
        return
    narrowed = {
        (each.file.path, each.definition.owner, each.definition.name): each
        for edit in index.edits(files)
        if edit.resigned and family_of(edit.file.path) == "python"
        for each in _narrowed(index, edit)
    }
    names_by_path: dict[str, set[str]] = defaultdict(set)
    for each in narrowed.values():
        matches = index.mentions(files).get(each.called_as, ())
        paths = dict.fromkeys(
            [each.file.path, *(match.path for match in matches if match.path.endswith(".py"))]
        )
        for path in list(paths)[:_MOST_FILES_PER_FUNCTION]:
            names_by_path[path] |= {each.called_as, each.definition.name, "cls"}

    resolver = Resolver(index.head.text, index.head.exists)
    misfits = defaultdict(list)
    for path, names in sorted(names_by_path.items()):
        for call, callee in resolver.calls(path, names):
            function = narrowed.get(callee[:3])
            if function is None or function.old.misfit(call, callee.receiver):
                continue
            if reason := function.new.misfit(call, callee.receiver):
                misfits[callee[:3]].append((path, call.lineno, reason))
    for key, calls in misfits.items():
        yield _finding(narrowed[key], sorted(calls))


def _narrowed(index: ChangeIndex, edit: Edit) -> Iterator[_Narrowed]:
    file = edit.file
    before = _functions(index.base, file.old_path)
    for key, new in _functions(index.head, file.path).items():
        if touches(edit.touched, new.first, new.body_line) and (old := before.get(key)):
            was = signature_of(old, index.base.lines(file.old_path))
            now = signature_of(new, index.head.lines(file.path))
            if was and now and not now.accepts_all_of(was):
                yield _Narrowed(file, new, was, now)


def _functions(symbols: SymbolIndex, path: str) -> dict[tuple[str, str], Definition]:
    definitions = symbols.parsed(path).definitions
    return {
        (each.owner, each.name): each for each in definitions if each.kind == "function" and not each.local
    }


def _finding(function: _Narrowed, calls: Sequence[tuple[str, int, str]]) -> Finding:
    definition = function.definition
    name = f"{definition.owner}.{definition.name}".lstrip(".")
    side, line = nearest_changed_line(function.file, definition.name_line)
    listed = [f"- `{path}:{number}` {reason}" for path, number, reason in calls[:_MOST_LISTED]]
    if len(calls) > _MOST_LISTED:
        listed.append(f"- and {len(calls) - _MOST_LISTED} more")
    return Finding(
        path=function.file.path,
        line=line,
        end_line=line,
        side=side,
        severity="blocker",
        category="correctness",
        confidence=0.95,
        title=f"A call no longer fits the signature of `{name}`",
        body="These calls fitted the old signature and now raise `TypeError`:\n\n" + "\n".join(listed),
        source="check:python_call",
    )
