"""A world with one repository, which speaks git and the part of Gitea's API that pull requests need."""

from forgehand.lab.api.forge.state import Comment, Issue, Review
from forgehand.lab.api.forge.world import Forge

__all__ = ["Comment", "Forge", "Issue", "Review"]
