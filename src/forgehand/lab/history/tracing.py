"""Following the lines that a fix changed back to the change that wrote them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from forgehand.failures import ForgehandError
from forgehand.lab.history.cases import Certainty, Defect, Located, Span
from forgehand.lab.history.edits import Edit, edits_of, fixed_lines, only_moved, source_files
from forgehand.lab.history.links import Link
from forgehand.lab.history.log import Commit, Log
from forgehand.vcs.change import FileChange
from forgehand.vcs.diff import diff
from forgehand.vcs.store import Store

MAX_FILES, MAX_LINES = 25, 800
BLAME_DAYS = 365
_MAX_UNNAMED_FIX_LINES = 30
_NEAR = 3
_GROUP = re.compile(r"^([0-9a-f]{40,64}) (\d+) \d+ (\d+)\n((?s:.*?))^filename (.*)$", re.MULTILINE)
_BLAME = ("blame", "--incremental", "-w", "-M", "-C20", "--no-textconv")


class Tracer:
    def __init__(self, store: Store, log: Log, *, partial_clone: bool) -> None:
        self._store, self._log, self._partial_clone = store, log, partial_clone
        # A partial clone fetches only through its own repository.
        git = store.source if partial_clone else store.git
        self._git = git.with_settings({"core.quotePath": "false", "blame.ignoreRevsFile": ""})
        self.files = lru_cache(maxsize=256)(self._files)

    def _files(self, commit: Commit) -> Sequence[FileChange]:
        """Nothing for a first commit, one too large to make a case, or one whose files the clone lacks."""
        if not commit.parents:
            return ()
        try:
            files = diff(self._store, commit.parents[0], commit.id, partial_clone=self._partial_clone)
        except ForgehandError as error:
            if error.category not in ("change_too_large", "git_failed"):
                raise
            return ()
        return files if len(files) <= MAX_FILES and changed_lines(files) < MAX_LINES else ()

    def suspect(self, fix: Commit) -> Link | None:
        """The change that wrote most of what a small fix rewrote."""
        files = source_files(self.files(fix))
        if changed_lines(files) > _MAX_UNNAMED_FIX_LINES:
            return None
        since = f"--max-age={max(0, fix.time - BLAME_DAYS * 86400)}"
        votes: Counter[str] = Counter()
        for name, span, is_boundary in self._blame(fix, fixed_lines(files, neighbours=False), since):
            votes[name] += 0 if is_boundary else span.end_line - span.line + 1
        for name, count in votes.most_common(1):
            if count and (culprit := self._log.by_id.get(name)):
                return Link(fix, culprit, "blame", "possible")
        return None

    def defect(self, link: Link) -> Defect | None:
        """Where the fault is at the culprit's head. A place that is only inferred lowers the certainty."""
        edits = list(edits_of(source_files(self.files(link.culprit))))
        if not (fixed := source_files(self.files(link.fix)) if edits else []):
            return None
        if places := self._traced(link, fixed, [edit.span for edit in edits]):
            # Blame does not follow a short line that moved.
            if link.kind == "blame" and only_moved(self.files(link.culprit), places):
                return None
            return _defect(link, places, "lines", link.certainty)
        if link.certainty == "possible" or not self._descends(link):
            return None
        if places := _sharing_names(edits, list(edits_of(fixed))):
            return _defect(link, places, "names", "likely" if link.certainty == "sure" else "possible")
        paths = {file.old_path for file in fixed}
        near = [edit for edit in edits if edit.span.path in paths] or edits
        return _defect(link, [edit.span for edit in near], "change", "possible")

    def _traced(self, link: Link, fixed: Sequence[FileChange], edited: Sequence[Span]) -> list[Span]:
        lines = fixed_lines(fixed, neighbours=True)
        if link.fix.parents[0] == link.culprit.id:
            traced = [Span(path=path, line=n, end_line=n) for path, numbers in lines.items() for n in numbers]
        else:
            # Blame stops at the culprit, and so gives each line the number and the path that it had there.
            blamed = self._blame(link.fix, lines, f"^{link.culprit.id}")
            traced = [span for name, span, _ in blamed if name == link.culprit.id]
        return _within(traced, edited, reach=0) or _within(traced, edited, reach=_NEAR)

    def _descends(self, link: Link) -> bool:
        return not self._git.attempt("merge-base", "--is-ancestor", link.culprit.id, link.fix.id).returncode

    def _blame(
        self, fix: Commit, lines: dict[str, list[int]], limit: str
    ) -> Iterator[tuple[str, Span, bool]]:
        """Who wrote these lines of the fix's parent, where they then stood, and whether `limit` hid more."""
        for path, numbers in lines.items():
            ranges = (f"-L{number},{number}" for number in numbers)
            output = self._git.attempt(*_BLAME, *ranges, limit, fix.parents[0], "--", path).stdout
            boundaries = set()
            for name, first, count, details, origin in _GROUP.findall(output.decode(errors="replace")):
                if "\nboundary\n" in details:  # Said only the first time that a commit is named.
                    boundaries.add(name)
                span = Span(path=origin, line=int(first), end_line=int(first) + int(count) - 1)
                yield name, span, name in boundaries


def changed_lines(files: Iterable[FileChange]) -> int:
    return sum(line.kind != " " for file in files for hunk in file.hunks for line in hunk.lines)


def _defect(link: Link, places: Iterable[Span], located: Located, certainty: Certainty) -> Defect:
    first, *others = _joined(places)
    return Defect(
        **first.model_dump(),
        also=tuple(others),
        summary=link.fix.subject,
        fixed_by=link.fix.id,
        link=link.kind,
        certainty=certainty,
        located=located,
    )


def _sharing_names(edits: Sequence[Edit], fixes: Sequence[Edit]) -> list[Span]:
    """The edits that use a name which the fix uses, as when a rename misses a caller in another file."""
    names = {name for fix in fixes for name in fix.names}
    return [edit.span for edit in edits if edit.names & names]


def _within(spans: Sequence[Span], edited: Sequence[Span], *, reach: int) -> list[Span]:
    return [
        Span(
            path=s.path, line=max(s.line, edit.line - reach), end_line=min(s.end_line, edit.end_line + reach)
        )
        for s in spans
        for edit in edited
        if s.distance(edit) <= reach
    ]


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Near ones become one, and the longest comes first."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.path, span.line)):
        if joined and joined[-1].distance(span) <= _NEAR:
            joined[-1] = joined[-1].model_copy(update={"end_line": max(span.end_line, joined[-1].end_line)})
        else:
            joined.append(span)
    return sorted(joined, key=lambda span: span.line - span.end_line)
