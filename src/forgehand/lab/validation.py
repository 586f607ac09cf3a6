"""`lab validate`: a run's own checks, and each world built once. No target or model runs."""

from collections.abc import Mapping

from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.lab import plan
from forgehand.lab.confinement import Lane
from forgehand.lab.evaluator import Evaluator
from forgehand.lab.preparation import prepare
from forgehand.lab.records import Report
from forgehand.lab.request import Request
from forgehand.lab.trial import seed_of


async def validate(request: Request, settings: Settings, env: Mapping[str, str]) -> Report:
    async with prepare(request, settings, env) as prepared:
        for evaluation, confinement in prepared.evaluations:
            with confinement.lane(0) as lane:
                await lane.check_hidden(prepared.protected)
                await _check_worlds(evaluation, prepared.evaluator, lane)
        return prepared.report


async def _check_worlds(evaluation: plan.Evaluation, evaluator: Evaluator, lane: Lane) -> None:
    tools: set[str] = set()
    for name in map(evaluation.id_of, evaluation.scenarios):
        lane.reset()
        async with evaluator.fork() as worker:
            worker.begin(name, seed_of(0, name, 1), lane.folder, lane.private)
            world = await worker.receive(
                "invalid_evaluation", f"The world of {name}", evaluation.host_seconds
            )
            tools.update(world["tools"])
    if unknown := set(evaluation.coverage.tools) - tools:
        message = f"{evaluation.name}: the coverage lists the tool `{min(unknown)}`, which no world has."
        raise ForgehandError("invalid_evaluation", message)
