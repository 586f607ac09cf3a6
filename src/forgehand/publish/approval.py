"""When a clean review may be a formal approval. A model can be talked into things."""

from collections.abc import Sequence

from forgehand.config.files import is_control_file
from forgehand.config.schema import Review
from forgehand.forges.forge import Forge
from forgehand.forges.records import PullRequest
from forgehand.templating import plural
from forgehand.vcs.change import FileChange


async def why_not_approve(
    forge: Forge, pull: PullRequest, files: Sequence[FileChange], unread: Sequence[str], settings: Review
) -> str | None:
    if pull.from_outside or pull.author_association in ("contributor", "none"):
        return "the change comes from a fork or an outsider"
    if any(is_control_file(path) for file in files for path in (file.path, file.old_path)):
        return "the change edits forgehand's settings, its instructions or a CI workflow"
    if unread:
        return f"{plural(len(unread), 'skipped file')} may hold code that no model read"
    if not settings.approve_protected and await forge.is_protected(pull.base_branch):
        return "the target branch is protected and `review.approve_protected` is off"
    return None
