"""Whether a result is worth sending, and what its deliveries mean for the run."""

from collections.abc import Mapping, Sequence

from forgehand.config.outputs import Channel, Kind
from forgehand.result import Delivery, Result

_POLICIES: Mapping[Kind, str] = {
    "pull_review": "publish",
    "webhook": "publish",
    "commit_comment": "suppress",
    "issue": "suppress",
}
_NOTES = {
    "no_output_publisher": "No channel is routed for this result. Name one in `outputs.routes`.",
    "no_problems_suppressed": "Nothing was sent, as the review found no problems. `no_problems` changes that.",
}


def has_no_problems(result: Result) -> bool:
    """A review that ran to its end and found nothing."""
    ended = result.status in ("complete", "checks_only", "skipped") and not result.failure
    return result.mode == "review" and ended and not (result.findings or result.omitted_findings)


def is_suppressed(channel: Channel, result: Result) -> bool:
    if not has_no_problems(result):
        return False
    policy = channel.no_problems or _POLICIES.get(channel.kind, "publish_if_summary")
    return policy == "suppress" or (policy == "publish_if_summary" and not result.summary.strip())


def with_deliveries(result: Result, deliveries: Sequence[Delivery]) -> Result:
    """The result as it is stored. `deliveries` includes the pull request review's, if that was routed."""
    reason = None
    if not deliveries:
        reason = "no_output_publisher"
    elif has_no_problems(result) and all(delivery.status == "suppressed" for delivery in deliveries):
        reason = "no_problems_suppressed"
    return result.model_copy(
        update={
            "deliveries": tuple(deliveries),
            "skip_reason": result.skip_reason or reason,
            "notes": tuple(dict.fromkeys([*result.notes, _NOTES[reason]])) if reason else result.notes,
            "url": result.url or next((delivery.url for delivery in deliveries if delivery.url), None),
        }
    )
