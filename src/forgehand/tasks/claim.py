"""Which of several events works a round.

Each run posts its comment before it looks at the others, and the forge puts comments in one order. So of
runs that race, all but the first see an earlier comment.
"""

import asyncio
import re
import time
from collections.abc import Collection

from forgehand.forges.records import Comment, Review
from forgehand.tasks.feedback import Discussion
from forgehand.tasks.job import Job
from forgehand.triggers.command import find_command

POLL_SECONDS = 5.0
_MOST_SECONDS_WAITED = 600
_REQUEST = re.compile(r"<!-- forgehand:tracking request (\S+) -->")


def claimant(job: Job, discussion: Discussion) -> Comment | None:
    """The comment of the run that has claimed this event's review, if that is another run."""
    remark, thread = job.start.remark, job.start.thread
    if remark is None or job.start.explicit:
        return None
    begins_thread = thread is not None and thread.comments[0].id == remark.comment_id
    review_id = remark.review_id or (thread.review_id if thread and begins_thread else None)
    parts: list[Comment | Review] = [
        *(review for review in discussion.feedback.reviews if review.id == review_id),
        *(one.comments[0] for one in discussion.waiting() if review_id and one.review_id == review_id),
    ]
    # A part that holds a command has started whatever it asks for, and no round.
    phrase = job.configuration.settings.trigger_phrase
    names = {part.id for part in parts if not find_command(part.body, phrase, ())}
    return next(iter(_earlier(job, discussion, {*names, remark.comment_id or remark.review_id})), None)


async def wait_for_earlier_runs(job: Job, discussion: Discussion) -> bool:
    """One that is still at work on this feedback would move the branch. Returns whether there was any."""
    names = {c.id for thread in discussion.waiting() for c in discussion.unanswered(thread)}
    names |= {review.id for review in discussion.unanswered_reviews()}
    rivals = {comment.id for comment in _earlier(job, discussion, names) if discussion.is_working(comment)}
    # A killed run stays at work for ever, by its comment.
    until = time.monotonic() + min((job.run.budget.seconds_left or float("inf")) / 2, _MOST_SECONDS_WAITED)
    is_busy = bool(rivals)
    while is_busy and time.monotonic() < until:
        job.host.progress("Waiting for an earlier round")
        await asyncio.sleep(POLL_SECONDS)
        comments = await job.forge.comments(job.event.subject)
        is_busy = any(comment.id in rivals and discussion.is_working(comment) for comment in comments)
    return bool(rivals)


def _earlier(job: Job, discussion: Discussion, names: Collection[str | None]) -> list[Comment]:
    found = []
    for comment in discussion.comments:
        if job.tracking.comment and comment.id == job.tracking.comment.id:
            break
        if discussion.is_own(comment) and (request := _REQUEST.match(comment.body)) and request[1] in names:
            found.append(comment)
    return found
