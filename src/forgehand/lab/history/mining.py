"""Choosing cases from a history: the surest links first, and among equals the newest fix."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import TypeVar

from forgehand.failures import ForgehandError
from forgehand.lab.history.cases import CERTAINTIES, Case, Certainty, Defect
from forgehand.lab.history.edits import added_code, code_of, source_files
from forgehand.lab.history.links import Link, calls_itself_a_fix, links_of, named
from forgehand.lab.history.log import Commit, Log
from forgehand.lab.history.tracing import Tracer, changed_lines
from forgehand.progress import Progress
from forgehand.symbols.languages import BY_SUFFIX
from forgehand.vcs.change import decode, split_lines
from forgehand.vcs.checkout import Checkout
from forgehand.vcs.store import Store, open_store
from forgehand.vcs.tree import committed

T = TypeVar("T")
TRIES_PER_CASE = 25
_LEAST_CLEAN_LINES = 8
_BATCH = 8


@dataclass(frozen=True, slots=True)
class Wanted:
    revisions: str = "HEAD"
    """`TIP` or `START..TIP`: where fixes and clean changes are looked for. A culprit may be older."""
    count: int = 30
    clean: int = 10
    certainty: Certainty = "possible"
    settled_days: int = 180


def mine(checkout: Checkout, repo: str, wanted: Wanted, progress: Progress) -> list[Case]:
    start, _, end = wanted.revisions.rpartition("..")
    tip = checkout.resolve(end or "HEAD")
    progress("Reading the log")
    log = Log.read(checkout.history.git, tip)
    chosen = log.commits
    if start:
        inside = set(checkout.history.git.text("rev-list", tip, f"^{checkout.resolve(start)}", "--").split())
        chosen = [commit for commit in chosen if commit.id in inside]
    with open_store(checkout.history, checkout.object_format) as store:
        miner = _Miner(store, log, Tracer(store, log, partial_clone=checkout.partial_clone), repo, progress)
        defective = miner.defective(chosen, wanted)
        cases = [*defective, *miner.clean(chosen, wanted, defective)]
    if not cases:
        message = f"No case was found among the {len(chosen):,} commits of `{wanted.revisions}`."
        unshallow = "This clone is shallow. Run `git fetch --unshallow`."
        raise ForgehandError("no_cases", message, next_step=unshallow if checkout.history.boundary() else "")
    return cases


@dataclass(frozen=True, slots=True)
class _Miner:
    store: Store
    log: Log
    tracer: Tracer
    repo: str
    progress: Progress

    def defective(self, chosen: Sequence[Commit], wanted: Wanted) -> list[Case]:
        links = [link for commit in chosen for link in links_of(commit, self.log)]
        by_culprit: dict[Commit, list[Link]] = defaultdict(list)
        for link in sorted(links, key=lambda link: CERTAINTIES.index(link.certainty)):
            by_culprit[link.culprit].append(link)
        cases: dict[str, Case] = {}
        tries, least = TRIES_PER_CASE * wanted.count, CERTAINTIES.index(wanted.certainty)

        def gather(rank: int, found: Iterator[Case]) -> None:
            while (held := sum(_rank(case) <= rank for case in cases.values())) < wanted.count:
                self.progress("Tracing fixes", held, wanted.count)
                if not (case := next(found, None)):
                    return
                cases.setdefault(case.head, case)

        for rank, certainty in enumerate(CERTAINTIES[: least + 1]):
            groups = [group for group in by_culprit.values() if group[0].certainty == certainty]
            gather(rank, _found(lambda group: self._culprit(group, least), groups[:tries]))
        if wanted.certainty == "possible":
            linked = {link.fix.id for link in links}
            fixes = (
                c for c in chosen if len(c.parents) == 1 and c.id not in linked and calls_itself_a_fix(c)
            )
            gather(least, _found(self._blamed, islice(fixes, tries)))
        return sorted(cases.values(), key=_rank)[: wanted.count]

    def clean(self, chosen: Sequence[Commit], wanted: Wanted, defective: Sequence[Case]) -> Iterator[Case]:
        if not wanted.clean:
            return
        self.progress("Finding untouched changes")
        log = self.log
        touched = {log.landing[case.head].id for case in defective}
        touched |= {log.landing[other.id].id for commit in log.commits for other, _ in named(commit, log)}
        settled = log.commits[0].time - wanted.settled_days * 86400
        quiet = (c for c in chosen if log.landing[c.id] is c and c.time <= settled and c.id not in touched)
        yield from islice(_found(self._untouched, islice(quiet, TRIES_PER_CASE * wanted.clean)), wanted.clean)

    def _culprit(self, links: Sequence[Link], least: int) -> Case | None:
        defects: list[Defect] = []
        for link in {link.fix.id: link for link in reversed(links)}.values():
            if CERTAINTIES.index(link.certainty) <= least and (defect := self.tracer.defect(link)):
                defects.append(defect)
        kept: list[Defect] = []
        for defect in sorted(defects, key=_doubt):
            # A merge repeats the fix that it brings in, and a doubtful link should not dilute a surer one.
            is_repeat = any(other.nearest(defect) == 0 for other in kept)
            if not is_repeat and _doubt(defect) <= (_doubt(kept[0]) if kept else least):
                kept.append(defect)
        return self._case(links[0].culprit, kept) if kept else None

    def _blamed(self, fix: Commit) -> Case | None:
        link = self.tracer.suspect(fix)
        return self._culprit([link], CERTAINTIES.index(link.certainty)) if link else None

    def _untouched(self, commit: Commit) -> Case | None:
        """If every run of code that it added still stands, whole, at the tip."""
        tip, count = committed(self.store, self.log.commits[0].id), 0
        for file in source_files(self.tracer.files(commit)):
            lines = (code_of(file.path, line) for line in split_lines(decode(tip.read(file.path) or b"")))
            today = "\n".join(["", *filter(None, lines), ""])
            for run in filter(None, added_code(file)):
                if "\n".join(["", *run, ""]) not in today:
                    return None
                count += len(run)
        return self._case(commit, []) if count >= _LEAST_CLEAN_LINES else None

    def _case(self, commit: Commit, defects: Sequence[Defect]) -> Case:
        files = self.tracer.files(commit)
        suffix = Counter(PurePosixPath(file.path).suffix for file in source_files(files)).most_common(1)[0][0]
        return Case(
            id=f"{self.repo.rpartition('/')[2]}-{commit.id[:10]}",
            repo=self.repo,
            language=BY_SUFFIX[suffix].grammar if suffix in BY_SUFFIX else suffix[1:],
            base=commit.parents[0],
            head=commit.id,
            files=len(files),
            changed_lines=changed_lines(files),
            defects=tuple(defects),
            labels="mechanical",
        )


def _doubt(defect: Defect) -> int:
    return CERTAINTIES.index(defect.certainty or "possible")


def _rank(case: Case) -> int:
    return _doubt(case.defects[0])


def _found(examine: Callable[[T], Case | None], candidates: Iterable[T]) -> Iterator[Case]:
    """In order, a few at a time, so that little is examined in vain when the caller has enough."""
    remaining = iter(candidates)
    with ThreadPoolExecutor(min(_BATCH, os.cpu_count() or 1) + 1) as pool:
        while batch := list(islice(remaining, _BATCH)):
            yield from filter(None, list(pool.map(examine, batch)))
