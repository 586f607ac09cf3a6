"""Commits that GitHub makes itself, and so signs, for a branch that takes no others."""

import asyncio
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

from forgehand.failures import ForgehandError
from forgehand.forges.github.client import READ_METADATA, READ_PULLS, WRITE_PULLS, GraphQL
from forgehand.forges.http import Api, ForgeError
from forgehand.forges.records import Repo
from forgehand.vcs.paths import REGULAR, SUBMODULE

_WRITE = "the `contents: write` permission"
_NO_COMMIT = "0" * 40
_MERGE_WAITS = (0.25, 0.5, 1, 2, 4, 8, 16, 30)


class DraftFile(NamedTuple):
    path: str
    old_mode: str | None
    mode: str | None
    """None for a deletion."""
    oid: str
    content: bytes | None
    """None where GitHub already has it."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A local commit, described so that GitHub can make its twin."""

    message: str
    tree: str
    parent_tree: str
    files: Sequence[DraftFile]
    merged: str | None = None
    is_clean_merge: bool = False

    @property
    def is_plain(self) -> bool:
        modes = {mode for file in self.files for mode in (file.old_mode, file.mode)}
        return not self.merged and modes <= {REGULAR, None}


class SignedCommits:
    def __init__(self, api: Api, repo: Repo) -> None:
        self._api, self._repo = api, repo
        self._graphql = GraphQL(api, repo.server, "commits.graphql")
        self._path = f"/repos/{quote(repo.path)}"

    async def push(self, drafts: Sequence[Draft], parent: str, branch: str, expected: str | None) -> str:
        """Move the branch, only from `expected`, to twins of these commits on `parent`. Returns the new tip."""
        tip = parent
        for draft in drafts:
            twin = await self._twin(draft, tip)
            if not twin["verification"]["verified"]:
                return await self._push_as_person(drafts, parent, branch, expected)
            tip = twin["sha"]
        await self._move(branch, expected, tip)
        return tip

    async def _twin(self, draft: Draft, parent: str) -> Any:
        """This way holds any mode, link or merge, but GitHub signs the result only for a bot."""
        for file in draft.files:
            if file.content is not None:
                await self._store(
                    "blobs", {"content": b64encode(file.content).decode(), "encoding": "base64"}
                )
        entries = [
            {
                "path": file.path,
                "mode": file.mode or file.old_mode,
                "type": "commit" if (file.mode or file.old_mode) == SUBMODULE else "blob",
                "sha": file.oid if file.mode else None,
            }
            for file in draft.files
        ]
        if entries:
            tree = await self._store("trees", {"base_tree": draft.parent_tree, "tree": entries})
            if tree["sha"] != draft.tree:
                raise ForgehandError(
                    "forge_refused", "GitHub built a different tree from the commit's files."
                )
        # Naming an author or a committer would turn signing off.
        parents = [parent, *filter(None, [draft.merged])]
        return await self._store(
            "commits", {"message": draft.message, "tree": draft.tree, "parents": parents}
        )

    async def _push_as_person(
        self, drafts: Sequence[Draft], tip: str, branch: str, expected: str | None
    ) -> str:
        *earlier, _ = drafts
        if not all(draft.is_plain or (draft.is_clean_merge and expected) for draft in drafts):
            raise ForgehandError(
                "signature_required",
                f"`{branch}` takes only signed commits. For this token GitHub signs none that changes an "
                "executable file or a link, or that resolves a merge.",
            )
        if tip != expected:
            await self._move(branch, expected, tip)
        for draft in drafts:
            if not draft.merged:
                tip = await self._commit(draft, branch, tip)
                continue
            tip, tree = await self._update_branch(branch, tip)
            # GitHub merges the base as it is now. A later commit's whole files could undo a part of that.
            if tree != draft.tree and draft in earlier:
                raise ForgehandError("branch_moved", f"The base moved, so `{branch}` is now at {tip}.")
        return tip

    async def _commit(self, draft: Draft, branch: str, expected: str) -> str:
        headline, _, body = draft.message.partition("\n")
        added = [
            {"path": f.path, "contents": b64encode(f.content or b"").decode()} for f in draft.files if f.mode
        ]
        wanted = {
            "branch": {"repositoryNameWithOwner": self._repo.path, "branchName": branch},
            "expectedHeadOid": expected,
            "message": {"headline": headline, "body": body.strip()},
            "fileChanges": {
                "additions": added,
                "deletions": [{"path": f.path} for f in draft.files if not f.mode],
            },
        }
        made = await self._graphql.run("Commit", needs=_WRITE, input=wanted)
        return str(made["createCommitOnBranch"]["commit"]["oid"])

    async def _update_branch(self, branch: str, expected: str) -> tuple[str, str]:
        """The merge commit and its tree. GitHub answers before it merges."""
        query = {"state": "open", "head": f"{self._repo.path.partition('/')[0]}:{branch}"}
        pulls = await self._api.get(f"{self._path}/pulls", needs=READ_PULLS, params=query)
        if not pulls:
            raise ForgehandError(
                "signature_required", f"`{branch}` has no pull request for GitHub to update."
            )
        path = f"{self._path}/pulls/{pulls[0]['number']}/update-branch"
        await self._api.call("PUT", path, {"expected_head_sha": expected}, needs=WRITE_PULLS)
        for wait in _MERGE_WAITS:
            await asyncio.sleep(wait)
            if (tip := await self._tip(branch)) != expected:
                commit = await self._api.get(f"{self._path}/git/commits/{tip}", needs=_WRITE)
                if [parent["sha"] for parent in commit["parents"]][:-1] == [expected]:
                    return tip, commit["tree"]["sha"]
                break
        raise ForgehandError("push_failed", f"GitHub did not finish merging the base into `{branch}`.")

    async def _move(self, branch: str, before: str | None, after: str) -> None:
        repository = (await self._api.get(self._path, needs=READ_METADATA))["node_id"]
        ends = {"before": before or _NO_COMMIT, "after": after}
        try:
            await self._graphql.run(
                "MoveBranch", needs=_WRITE, repository=repository, ref=f"refs/heads/{branch}", **ends
            )
        except ForgeError:
            # After a lost reply the call is sent again, and finds the branch already moved.
            with suppress(ForgeError):
                if await self._tip(branch) == after:
                    return
            raise

    async def _tip(self, branch: str) -> str:
        ref = await self._api.get(f"{self._path}/git/ref/heads/{quote(branch)}", needs=_WRITE)
        return str(ref["object"]["sha"])

    async def _store(self, kind: str, request: Any) -> Any:
        return await self._api.call(
            "POST", f"{self._path}/git/{kind}", request, needs=_WRITE, repeatable=True
        )
