"""The Review phase: forgehand's own review, which is also given the plan."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from forgehand.blocking import entered
from forgehand.publish.wording import location
from forgehand.result import Finding
from forgehand.review.plan import Request
from forgehand.tasks.review import ReviewTask
from forgehand.tasks.workflow.confinement import PhaseHost, settings_of
from forgehand.tasks.workflow.shop import Attempt, Shop
from forgehand.templating import plural
from forgehand.vcs.change import Change
from forgehand.vcs.local import local_change
from forgehand.workflows import prompts
from forgehand.workflows.diagnosis import digest
from forgehand.workflows.machine import Fault, Step


async def review(attempt: Attempt) -> Step:
    shop, phase = attempt.shop, attempt.phase
    host, run = PhaseHost(shop.task.host, phase, attempt.notes.append), shop.task.run
    configuration = replace(shop.configuration, settings=settings_of(phase, shop.task.settings))
    reviewing = ReviewTask(host, configuration, Request(_steering(attempt)))
    async with entered(await asyncio.to_thread(_change, shop)) as change:
        await reviewing.review(run, change, host.store)
    assert reviewing.outcome
    if reviewing.outcome.error:
        raise reviewing.outcome.error
    result = run.result
    blockers = [finding for finding in result.findings if finding.blocks]
    debts = [finding for finding in result.findings if finding.severity == "minor"]
    nits = [finding for finding in result.findings if finding.severity == "nit"]
    counts = (plural(len(blockers), "blocker"), f"{len(debts)} tech debt", f"{len(nits)} skippable")
    said = ", ".join(count for count in counts if not count.startswith("0 "))
    artifact = {
        "summary": result.summary,
        "verdict": result.verdict,
        **{
            name: [f"{location(finding)}: {finding.title}" for finding in found]
            for name, found in (("blockers", blockers), ("tech_debt", debts), ("skippable", nits))
        },
    }
    if result.skip_reason == "lgtm":
        attempt.notes.append("The reviewing model said that it looks good, but gave no review.")
    fault = _blocked(blockers) if blockers and shop.workflow.writes else None
    return attempt.step(said or "No findings", artifact, fault, findings=result.findings)


def _steering(attempt: Attempt) -> str:
    shop, phase, checkpoint = attempt.shop, attempt.phase, attempt.checkpoint
    if not (shop.workflow.writes or phase.prompt):
        return checkpoint.order.words
    room = shop.bench.room // 8  # Every shard carries it.
    request = shop.request.prompt(room, "Resolve the issue.")
    task = prompts.task(phase, checkpoint, request, room)
    return "\n\n".join([task, request, prompts.handover(phase, checkpoint, room)])


def _change(shop: Shop) -> AbstractContextManager[Change]:
    """A workflow that writes nothing reviews the pull request or the checkout that it was started on."""
    if shop.workflow.writes:
        return nullcontext(shop.bench.workspace.change())
    if isinstance(shop.site.source, Path):
        return local_change(shop.site.source, env=shop.task.host.env)
    return nullcontext(shop.bench.change)


def _blocked(blockers: Sequence[Finding]) -> Fault:
    return Fault(
        category="review_blocked",
        message=f"The review found {plural(len(blockers), 'blocker')}.",
        details="\n\n".join(f"{location(one)}: {one.title}\n{one.body}" for one in blockers),
        fingerprint=digest(*sorted(one.fingerprint for one in blockers)),
    )
