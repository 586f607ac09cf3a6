"""Finishes what a killed run left."""

from collections.abc import Iterator

from forgehand.failures import ForgehandError
from forgehand.home import Home
from forgehand.lab.cleanup import Claim, abandoned, remove
from forgehand.lab.journal import Journal
from forgehand.lab.records import Report
from forgehand.lab.verdict import conclude
from forgehand.result import Lab
from forgehand.runs.store import Store


def reap(home: Home) -> Iterator[str]:
    """Gives a sentence for each run that it found."""
    for claim in abandoned(home):
        left = claim.sweep()
        try:
            _keep_trials(Store(home.data), claim, left)
        except (ForgehandError, OSError, ValueError) as error:  # It must not stop the user's command.
            yield f"The trials in {claim.folder} cannot be stored: {str(error)[:200]}"
            continue
        if left:
            yield f"Run {claim.run_id} of the lab left {', '.join(left)}, which cannot be removed."
        elif remove(claim.folder):
            yield f"Cleaned up after run {claim.run_id} of the lab."


def _keep_trials(store: Store, claim: Claim, left: list[str]) -> None:
    result = store.get(claim.run_id)
    if not (result and result.failure and result.failure.category == "crashed"):
        return
    trials, transcript = Journal(claim.folder).read()
    report = conclude(Report.of(result), result.id, trials, leftovers=left, stopped=result.failure)
    store.save(result.model_copy(update={"lab": Lab(**report.model_dump())}), transcript)
