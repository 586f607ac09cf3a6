"""What carries out each kind of channel. The pull request review is its task's own work."""

from collections.abc import Awaitable, Callable, Mapping

from forgehand.channels import apprise, chat, problem_issues, reports, webhook
from forgehand.channels.desk import Desk, open_desk
from forgehand.channels.errand import Errand
from forgehand.channels.posting import Passing, persist
from forgehand.config.outputs import Kind
from forgehand.failures import ForgehandError
from forgehand.result import Delivery

Sender = Callable[[Errand], Awaitable[Delivery]]


def _on_forge(write: Callable[[Desk], Awaitable[Delivery]]) -> Sender:
    """Each attempt starts by reading the forge, so a write whose reply was lost is not made twice."""

    async def send(errand: Errand) -> Delivery:
        async with open_desk(errand) as desk:

            async def attempt() -> Delivery:
                try:
                    return await write(desk)
                except ForgehandError as error:
                    raise Passing(error.message) if error.category == "forge_unavailable" else error from None

            return await persist(attempt, errand.sleep)

    return send


def _unless_quiet(post: Sender) -> Sender:
    """Forge channels decide this themselves, as a clean review may have something to correct or close."""

    async def send(errand: Errand) -> Delivery:
        return errand.suppressed() if errand.is_quiet else await post(errand)

    return send


SENDERS: Mapping[Kind, Sender] = {
    "commit_comment": _on_forge(reports.commit_comment),
    "issue": _on_forge(reports.issue),
    "problem_issues": _on_forge(problem_issues.reconcile),
    "feishu": _unless_quiet(chat.feishu),
    "wecom": _unless_quiet(chat.wecom),
    "slack": _unless_quiet(chat.slack),
    "webhook": _unless_quiet(webhook.send),
    "apprise": _unless_quiet(apprise.send),
}
