"""What a benchmark stores, as `Result.lab`. Each review is also a stored run of its own."""

from pydantic import Field

from forgehand.lab.records import Problem, Report
from forgehand.lab.statistics import Estimate
from forgehand.result import Record, Result


class Attempt(Record):
    """One variant's review of one case."""

    case: str
    variant: str
    run: str | None = None
    problem: Problem | None = None
    """Why the review gave no answer. It then counts toward no figure but what was spent."""
    defects: int
    matches: dict[int, int] = Field(default_factory=dict)
    """For each defect that was found, by its index, the index of the finding."""
    findings: tuple[str, ...] = ()
    """The place and the title of each."""
    cost_usd: float = 0.0
    is_priced: bool = True
    seconds: float = 0.0


class Score(Record):
    variant: str
    reviews: int
    inconclusive: int
    defects: int
    found: int
    clean: int
    recall: Estimate | None
    recall_change: Estimate | None
    """From the first variant's, paired over the cases that both answered."""
    findings_per_clean: Estimate | None
    cost_usd: Estimate | None
    """Of one review. None if a call had no price."""
    seconds: Estimate | None


class Benchmark(Report):
    """As a report, a case is a scenario and a defect is a trial, so that `lab compare` and `view` read it."""

    labels: tuple[str, ...]
    spent_usd: float
    scores: tuple[Score, ...]
    attempts: tuple[Attempt, ...]


def is_benchmark(result: Result) -> bool:
    return result.lab is not None and "scores" in (result.lab.model_extra or {})
