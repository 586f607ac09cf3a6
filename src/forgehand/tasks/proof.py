"""`review.prove`: a test for each of a review's most serious findings."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from forgehand.agents.brief import Agent
from forgehand.agents.tree_tools import TreeTools
from forgehand.authoring.proof import Copy, Prover
from forgehand.authoring.shell import Shell
from forgehand.blocking import entered
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.result import Finding, Proof, Record
from forgehand.review.cache import Memory, key_of
from forgehand.review.outcome import Outcome
from forgehand.review.plan import Plan
from forgehand.sandbox import available_backend, open_sandbox
from forgehand.tasks.host import Host
from forgehand.tasks.site import without_secrets
from forgehand.templating import plural
from forgehand.vcs.change import Change, Tree
from forgehand.vcs.export import export
from forgehand.workspace.files import Files

MOST_PROOFS = 3


class _Attempt(Record):
    proof: Proof | None


async def with_proofs(
    outcome: Outcome,
    change: Change,
    plan: Plan,
    host: Host,
    agent: Agent,
    settings: Settings,
    memory: Memory,
) -> Outcome:
    """A finding that cannot be proved stays as it is."""
    serious = [finding for finding in outcome.findings if finding.blocks and finding.source == "model"]
    whole = key_of(*(piece.key for piece in plan.pieces), *settings.sandbox.setup)
    keys = {
        finding.fingerprint: key_of("proof", whole, finding.fingerprint) for finding in serious[:MOST_PROOFS]
    }
    known = {} if plan.shards else await asyncio.to_thread(memory.recall, list(keys.values()))
    notes = list(outcome.notes)
    if pending := [finding for finding in serious[:MOST_PROOFS] if keys[finding.fingerprint] not in known]:
        host.progress("Proving findings")
        try:
            proofs = await _prove(pending, change, plan, host, agent, settings)
        except ForgehandError as error:
            return replace(
                outcome, notes=[*notes, f"No finding could be tested. {error.message} {error.next_step}"]
            )
        fresh = {keys[name]: _Attempt(proof=proof).model_dump_json() for name, proof in proofs.items()}
        await asyncio.to_thread(memory.remember, fresh)
        known |= fresh
    proved = {
        name: _Attempt.model_validate_json(known[key]).proof for name, key in keys.items() if key in known
    }
    if unproved := len(keys) - sum(map(bool, proved.values())):
        notes.append(
            f"No test that passes before the change and fails after it was found for {plural(unproved, 'finding')}."
        )
    findings = [
        finding.model_copy(update={"proof": proved.get(finding.fingerprint)}) for finding in outcome.findings
    ]
    return replace(outcome, findings=findings, notes=notes)


async def _prove(
    findings: Sequence[Finding], change: Change, plan: Plan, host: Host, agent: Agent, settings: Settings
) -> dict[str, Proof | None]:
    await asyncio.to_thread(available_backend, settings.sandbox, host.env)
    proofs: dict[str, Proof | None] = {}

    async def attempt(number: int, finding: Finding) -> None:
        with suppress(ForgehandError):  # A limit ends the proof, not the review.
            proofs[finding.fingerprint] = await prover.prove(
                f"proof {number}", plan.prompts.for_claim(finding, plan.pieces)
            )

    async with _copy(change.base, host, settings) as before, _copy(change.head, host, settings) as after:
        prover = Prover(agent, TreeTools(plan.change.head, plan.symbols).all(), before, after)
        await asyncio.gather(*(attempt(number, finding) for number, finding in enumerate(findings, 1)))
    return proofs


@asynccontextmanager
async def _copy(tree: Tree, host: Host, settings: Settings) -> AsyncIterator[Copy]:
    """The change under review is untrusted, so its setup gets no registry token and no lasting cache."""
    async with AsyncExitStack() as stack:
        top = Path(await stack.enter_async_context(entered(TemporaryDirectory(prefix="forgehand-proof-"))))
        await asyncio.to_thread(top.chmod, 0o711)  # For `runner`'s user.
        await asyncio.to_thread(export, tree, top / "work")
        opener = partial(
            open_sandbox, without_secrets(settings.sandbox), host.env, top / "work", cache=top / "cache"
        )
        shell = Shell(settings, opener, partial(asyncio.sleep, 0))
        stack.push_async_callback(shell.close)
        yield Copy(Files(top / "work"), shell)
