"""Code outside a file's hunks that helps to judge them."""

from forgehand.review.evidence.gathering import gather
from forgehand.review.evidence.relations import related

__all__ = ["gather", "related"]
