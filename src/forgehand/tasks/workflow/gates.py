"""Running a phase's commands, and telling a broken change from a flaky test or a broken gate."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from forgehand.authoring.shell import Shell
from forgehand.authoring.verifier import verify
from forgehand.failures import ForgehandError
from forgehand.result import Check
from forgehand.tasks.site import open_site
from forgehand.tasks.workflow.confinement import PhaseShell
from forgehand.tasks.workflow.shop import Attempt, Shop
from forgehand.templating import plural
from forgehand.workflows import snapshot
from forgehand.workflows.artifacts import plan_of
from forgehand.workflows.diagnosis import NOT_FOUND, digest, likely_causes, signature
from forgehand.workflows.machine import Fault, Step
from forgehand.workspace import Workspace


async def test(attempt: Attempt) -> Step:
    commands = attempt.shop.commands_of(attempt.phase)
    if not commands:
        attempt.notes.append("No test was run, as `implement.verify.commands` names no command.")
        return attempt.step("No command to run", {})
    fault = await pass_gate(attempt)
    failed = [check for check in attempt.shop.task.work.checks if check.failed]
    artifact = {"exit_codes": {check.command: check.exit_code for check in attempt.shop.task.work.checks}}
    summary = _failure(failed[0]) if failed else f"{plural(len(commands), 'command')} passed"
    return attempt.step(summary, artifact, fault)


async def pass_gate(attempt: Attempt) -> Fault | None:
    shop, commands = attempt.shop, attempt.shop.commands_of(attempt.phase)
    if not commands:
        return None
    workspace, shell = shop.bench.workspace, shop.bench.shell
    checks = await _run(shop, commands, workspace, shell)
    again = await _run(shop, [one.command for one in checks.values() if one.failed], workspace, shell)
    for flaky in (one for one in again.values() if not one.failed):
        causes = likely_causes([checks[flaky.command]], has_network=shop.task.settings.sandbox.network)
        attempt.notes.append(
            " ".join([f"`{flaky.command}` is flaky: it failed, then passed on a rerun.", *causes])
        )
    shop.task.record(checks=tuple((checks | again).values()))
    failed = [one for one in again.values() if one.failed]
    return await _diagnose(attempt, failed) if failed else None


async def _diagnose(attempt: Attempt, failed: Sequence[Check]) -> Fault:
    shop, plan = attempt.shop, plan_of(attempt.checkpoint.position)
    await _try_on_base(attempt, [one.command for one in failed if one.command not in shop.on_base])
    as_on_base = [one for one in failed if signature(one) == signature(shop.on_base[one.command])]
    # To fail as the base does is also what an unfinished fix looks like, so only a missing command is final.
    planned = plan.files if plan else ()
    missing = [
        one
        for one in as_on_base
        if one.exit_code in NOT_FOUND and not any(path and path in one.command for path in planned)
    ]
    sentences = [
        f"`{one.command}` needs a command that the sandbox does not have."
        if one in missing
        else f"{_failure(one)}{', in the same way as on the untouched base' * (one in as_on_base)}."
        for one in failed
    ]
    # A silent command cannot show progress, so there any new edit counts as some.
    is_silent = not any(one.output for one in failed)
    edits = snapshot.pack(await asyncio.to_thread(snapshot.take, shop.bench.workspace)) if is_silent else b""
    return Fault(
        category="gate_cannot_pass" if as_on_base else "gate_failed",
        message=" ".join(
            [*sentences, *likely_causes(failed, has_network=shop.task.settings.sandbox.network)]
        ),
        details="\n\n".join(f"$ {one.command}\n{one.output}" for one in failed),
        fingerprint=digest(*map(signature, failed), edits),
        hopeless=bool(missing),
    )


async def _try_on_base(attempt: Attempt, commands: Sequence[str]) -> None:
    shop, base = attempt.shop, attempt.checkpoint.base
    assert base
    if commands:
        async with open_site(shop.task.host, shop.task.settings, replace(shop.site, revision=base)) as opened:
            shop.task.host.progress(f"{attempt.phase.name}: Trying the failed commands on the base")
            shop.on_base.update(await _run(shop, commands, opened.workspace, opened.shell))


async def _run(shop: Shop, commands: Sequence[str], workspace: Workspace, shell: Shell) -> dict[str, Check]:
    if not commands:
        return {}
    budget = shop.task.run.budget
    checks = await verify(
        commands, workspace, PhaseShell(shell, shop.ports, None, shop.task.run.note), budget
    )
    if any(check.exit_code is None for check in checks):
        if budget.working_seconds == 0:
            raise budget.timeout()
        raise ForgehandError("no_sandbox", "A gate needs the sandbox, which could not be opened.")
    return {check.command: check for check in checks}


def _failure(check: Check) -> str:
    return f"`{check.command}` failed with exit code {check.exit_code}"
