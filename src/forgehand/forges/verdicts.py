"""Which of a pull request's verdicts still count."""

from collections.abc import Sequence
from dataclasses import replace

from forgehand.forges.records import Review


def with_superseded_dismissed(reviews: Sequence[Review]) -> tuple[Review, ...]:
    """Only a person's latest verdict counts, though forges do not flag the earlier ones."""
    latest = {review.author: review.id for review in reviews if review.verdict != "comment"}
    return tuple(
        review
        if review.verdict == "comment" or review.id == latest[review.author]
        else replace(review, dismissed=True)
        for review in reviews
    )
