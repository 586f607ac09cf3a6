"""What `lab run` is asked for, and which trials that comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from forgehand.failures import ForgehandError
from forgehand.lab.plan import MAX_TRIALS, Evaluation, Gateway
from forgehand.lab.records import Replies, Report
from forgehand.lab.verdict import unsettled


@dataclass(frozen=True, slots=True)
class Request:
    path: Path
    trusted: bool
    allow_unlocked: bool = False
    model: str | None = None
    assignments: tuple[str, ...] = ()
    replies: Replies = "live"
    only: tuple[str, ...] = ()
    trials: int | None = None
    seed: int = 0
    jobs: int = 4
    rerun: str | None = None

    def __post_init__(self) -> None:
        if self.replies == "replay" and self.model:
            raise ForgehandError(
                "invalid_usage", "`--replay` calls no model, so it does not go with `--model`."
            )
        if self.model and "/" not in self.model:
            raise ForgehandError(
                "invalid_usage", f"`--model {self.model}` should be `--model PROVIDER/NAME`."
            )
        if self.rerun and (self.only or self.trials or self.seed or self.replies == "record"):
            raise ForgehandError(
                "invalid_usage", "`--rerun` takes none of `--only`, `--trials`, `--seed` and `--record`."
            )

    @property
    def arguments(self) -> tuple[str, ...]:
        """Those that a rerun has to repeat."""
        return (
            *(("--model", self.model) if self.model else ()),
            *(word for assignment in self.assignments for word in ("--set", assignment)),
            *["--replay"] * (self.replies == "replay"),
            *["--allow-unlocked-evaluation"] * self.allow_unlocked,
        )


def select(
    evaluations: Sequence[Evaluation], request: Request, earlier: Report | None
) -> dict[str, list[int]]:
    """The numbers of the trials to run, by scenario."""
    every = {e.id_of(s): request.trials or e.trials for e in evaluations for s in e.scenarios}
    if earlier:
        return _repeated(earlier, every)
    for name in request.only:
        if not any(_matches(scenario, name) for scenario in every):
            known = ", ".join(list(every)[:20])
            raise ForgehandError(
                "invalid_usage", f"`--only {name}` matches nothing.", next_step=f"Choose from {known}."
            )
    chosen = {
        s: n for s, n in every.items() if not request.only or any(_matches(s, name) for name in request.only)
    }
    if (total := sum(chosen.values())) > MAX_TRIALS:
        message = f"That is {total:,} trials, and a run takes at most {MAX_TRIALS:,}."
        raise ForgehandError("invalid_usage", message, next_step="Use `--only` or `--trials`.")
    return {scenario: list(range(1, count + 1)) for scenario, count in chosen.items()}


def narrowed(evaluation: Evaluation, chosen: dict[str, list[int]], model: str | None) -> Evaluation:
    """With only the chosen scenarios, and with the names of the models that they need."""
    scenarios = tuple(scenario for scenario in evaluation.scenarios if evaluation.id_of(scenario) in chosen)
    gateway = declared = evaluation.gateway
    if declared:
        is_judged = any(scenario.is_judged for scenario in scenarios)
        gateway = Gateway(
            model=model or declared.model, judge=(declared.judge or declared.model) if is_judged else None
        )
    return evaluation.model_copy(update={"scenarios": scenarios, "gateway": gateway})


def _matches(scenario: str, name: str) -> bool:
    return name in (scenario, *scenario.split("/"))


def _repeated(earlier: Report, known: dict[str, int]) -> dict[str, list[int]]:
    chosen = unsettled(earlier)
    if not chosen:
        raise ForgehandError(
            "invalid_usage", "That run has no trial to rerun.", next_step="Leave out `--rerun`."
        )
    if gone := chosen.keys() - known.keys():
        message = f"That run's scenario {min(gone)} is not in this folder."
        raise ForgehandError("invalid_usage", message, next_step="Leave out `--rerun`.")
    return chosen
