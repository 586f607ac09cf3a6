"""The whole report on a forge, as a comment on the commit or as an issue.

Each is written once and then edited. A clean review that is suppressed still corrects an earlier report.
"""

from datetime import timedelta

from forgehand.channels.announcement import digest
from forgehand.channels.desk import Desk
from forgehand.channels.errand import Errand
from forgehand.channels.wording import address, report_text
from forgehand.failures import ForgehandError
from forgehand.forges.issues import CommitComments, CommitState, CommitStatuses
from forgehand.publish.wording import headline
from forgehand.result import Delivery

_LOOK_BACK = timedelta(days=7)
"""Without a bound, each delivery would read every report that was ever filed."""


async def issue(desk: Desk) -> Delivery:
    url = await _file(desk)
    return desk.errand.sent(url=url) if url else desk.errand.suppressed()


async def commit_comment(desk: Desk) -> Delivery:
    forge, errand, sha = desk.forge, desk.errand, desk.errand.announcement.revision
    if not sha:
        next_step = "Route this kind of target to another channel."
        raise ForgehandError("invalid_config", "The run has no commit to comment on.", next_step=next_step)
    if not isinstance(forge, CommitComments):
        assert isinstance(forge, CommitStatuses)
        return await _status(desk, forge, sha)
    marker, login = _marker(errand), await forge.login()
    body = desk.marked(marker, report_text(errand, desk.link))
    own = (comment for comment in await forge.commit_comments(sha) if comment.author == login)
    comment = next((comment for comment in own if comment.body.startswith(marker)), None)
    if comment is None:
        if errand.is_quiet:
            return errand.suppressed()
        comment = await forge.comment_on_commit(sha, body)
    elif _replaces(errand, comment.body, body):
        await forge.edit_commit_comment(sha, comment.id, body)
    return errand.sent(url=comment.url)


async def _status(desk: Desk, forge: CommitStatuses, sha: str) -> Delivery:
    """A status holds one line, so findings go into an issue that it links to."""
    announcement, result = desk.errand.announcement, desk.errand.announcement.result
    name = f"forgehand/{announcement.workspace} ({announcement.branch or announcement.target_kind})"
    if desk.errand.is_quiet and all(check.name != name for check in await desk.forge.failed_checks(sha)):
        return desk.errand.suppressed()
    filed = await _file(desk) if result.findings else None
    state: CommitState = "error" if result.failure else "success"
    state = "failure" if result.verdict == "request_changes" else state
    url = filed or address(announcement.report_url)
    await forge.set_status(sha, name, state, headline(result), url)
    detail = f"This forge has no commit comments, so it is a commit status{' and an issue' if filed else ''}."
    return desk.errand.sent(detail, filed)


async def _file(desk: Desk) -> str | None:
    announcement, marker = desk.errand.announcement, _marker(desk.errand)
    result = announcement.result
    body = desk.marked(marker, report_text(desk.errand, desk.link))
    recent = await desk.own_issues(since=result.started_at - _LOOK_BACK)
    filed = next((one.issue for one in recent if one.issue.body.startswith(marker)), None)
    if filed is None:
        if desk.errand.is_quiet:
            return None
        title = f"{'Review' if result.mode == 'review' else 'Result'} of {announcement.title}"
        filed = await desk.open_issue(title, body, result.findings[0].path if result.findings else None)
    elif _replaces(desk.errand, filed.body, body):
        await desk.forge.edit_issue(filed.number, body)
    return filed.url


def _replaces(errand: Errand, posted: str, body: str) -> bool:
    """A run that failed has nothing to put in place of an earlier run's findings."""
    return posted != body and errand.announcement.result.status != "failed"


def _marker(errand: Errand) -> str:
    """A later review of the same revision replaces the report."""
    announcement, result = errand.announcement, errand.announcement.result
    subject = announcement.revision if result.mode == "review" and announcement.revision else result.id
    identity = digest(errand.name, announcement.workspace, announcement.source, announcement.branch, subject)
    return f"<!-- forgehand:report {identity} -->"
