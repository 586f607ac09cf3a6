"""An evaluation as plain data, for forgehand to validate and plan with."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from forgehand.lab.api import Evaluation, Scenario, Verifier
from forgehand.lab.api.checks import Advisory, Judged
from forgehand.lab.worker.fingerprint import fingerprint


@dataclass(frozen=True)
class Unwrapped:
    name: str
    required: bool
    verify: Callable[..., Any] | Judged


def unwrap(verifier: Verifier[Any]) -> Unwrapped:
    inner = verifier.verifier if isinstance(verifier, Advisory) else verifier
    if isinstance(inner, Judged):
        return Unwrapped(inner.name, inner is verifier, inner)
    if not callable(inner):
        raise TypeError(f"A verifier should be a function or `judged(...)`, not {inner!r}")
    function = getattr(inner, "func", inner)  # Of a `partial`.
    return Unwrapped(getattr(function, "__name__", type(inner).__name__), inner is verifier, inner)


def describe(evaluation: Evaluation, folder: Path) -> dict[str, Any]:
    whole = {field.name: getattr(evaluation, field.name) for field in fields(evaluation)}
    parts = {
        name: asdict(whole[name]) for name in ("target", "gateway", "coverage") if _is_record(whole[name])
    }
    return whole | parts | {"scenarios": [_scenario(scenario, folder) for scenario in evaluation.scenarios]}


def _is_record(value: object) -> bool:
    return hasattr(value, "__dataclass_fields__")


def _scenario(scenario: Scenario[Any], folder: Path) -> dict[str, Any]:
    if not callable(scenario.world):
        raise TypeError(
            f"The world of {scenario.name!r} should be a function that builds one from a `Random`"
        )
    verifiers = [unwrap(verifier) for verifier in scenario.verifiers]
    return {
        "name": scenario.name,
        "task": scenario.task,
        "covers": scenario.covers,
        "verifiers": [
            {"name": v.name, "required": v.required, "judged": isinstance(v.verify, Judged)}
            for v in verifiers
        ],
        "world_digest": fingerprint((scenario.task, scenario.world, scenario.faults), folder),
        "verifier_digest": fingerprint(scenario.verifiers, folder, worlds=False),
    }
