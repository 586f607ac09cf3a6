"""The names by which comments and commits say what they answer."""

import zlib

from forgehand.forges.events import Event, Remark
from forgehand.forges.records import Comment, Review, Subject


def line_key(comment: Comment) -> str:
    """Forges number comments, comments on lines and reviews apart, so a key says which it is."""
    return f"line-{comment.id}"


def put_off_key(comment: Comment) -> str:
    """Marks a reply that is no answer, so that the conversation still waits."""
    return f"put-off-{comment.id}"


def review_key(review: Review) -> str:
    return f"review-{review.id}"


def request_key(subject: Subject, remark: Remark | None) -> str:
    if remark is None:
        return f"issue-{subject.number}"
    if remark.comment_id:
        return f"{'line' if remark.inline else 'comment'}-{remark.comment_id}"
    if remark.review_id:
        return f"review-{remark.review_id}"
    return f"text-{subject.number}-{_digest(remark.text)}"


def tracking_name(event: Event, remark: Remark | None) -> str:
    """Each request has a comment of its own, which only a repeat of its event writes in again."""
    if remark:
        return f"request {request_key(event.subject, remark)}"
    return f"request {event.action}-{_digest(' '.join([event.actor.login, *event.labels]))}"


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):x}"
