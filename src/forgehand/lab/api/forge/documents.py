"""A forge's state in Gitea's JSON."""

import zlib
from typing import Any

from forgehand.lab.api.forge.model import Model
from forgehand.lab.api.forge.state import Comment, Issue, Review

Json = dict[str, Any]


class Documents(Model):
    def _user(self, login: str) -> Json:
        return {"id": zlib.crc32(login.encode()), "login": login, "username": login}

    def _repository(self) -> Json:
        page = f"{self.url}/{self.REPOSITORY}"
        return {
            "id": 1,
            "owner": self._user(self.OWNER),
            "name": self.REPOSITORY.partition("/")[2],
            "full_name": self.REPOSITORY,
            "default_branch": "main",
            "html_url": page,
            "clone_url": f"{page}.git",
            "permissions": {"admin": False, "push": True, "pull": True},
        }

    def _page(self, issue: Issue) -> str:
        return f"{self.url}/{self.REPOSITORY}/{'pulls' if issue.head else 'issues'}/{issue.number}"

    def _common(self, issue: Issue) -> Json:
        state = "closed" if issue.merged else "open"
        said = {"title": issue.title, "body": issue.body, "user": self._user(issue.author), "labels": []}
        return {
            "id": issue.number,
            "number": issue.number,
            "state": state,
            "html_url": self._page(issue),
            **said,
        }

    def _issue(self, issue: Issue) -> Json:
        return self._common(issue) | {"pull_request": {"merged": issue.merged} if issue.head else None}

    def _pull(self, pull: Issue) -> Json:
        def end(branch: str | None, sha: str) -> Json:
            return {"label": branch, "ref": branch, "sha": sha, "repo_id": 1, "repo": self._repository()}

        return self._common(pull) | {
            "draft": False,
            "merged": pull.merged,
            "diff_url": f"{self._page(pull)}.diff",
            "merge_base": self._merge_base(pull),
            "base": end(pull.base, self.git.branches().get(pull.base, "")),
            "head": end(pull.head, self._heads[pull.number]),
        }

    def _merge_base(self, pull: Issue) -> str:
        found = self.git.attempt("merge-base", f"refs/heads/{pull.base}", self._heads[pull.number])
        return found.stdout.decode().strip()

    def _diff(self, pull: Issue, *options: str) -> bytes:
        head = self._heads[pull.number]
        return self.git.run("diff", "--no-renames", self._merge_base(pull) or head, head, *options)

    def _comment(self, issue: Issue, comment: Comment) -> Json:
        page = f"{self._page(issue)}#issuecomment-{comment.id}"
        return {"id": comment.id, "user": self._user(comment.author), "body": comment.body, "html_url": page}

    def _line_comment(self, pull: Issue, review: Review, comment: Comment) -> Json:
        diff = self._diff(pull, "--", f":(literal){comment.path}").decode(errors="replace")
        return self._comment(pull, comment) | {
            "pull_request_review_id": review.id,
            "path": comment.path,
            "position": 0 if comment.on_old_side else comment.line,
            "original_position": comment.line if comment.on_old_side else 0,
            "diff_hunk": "".join(diff.partition("\n@@ ")[1:]).strip("\n"),
            "resolver": None,
        }

    def _review(self, pull: Issue, review: Review) -> Json:
        return {
            "id": review.id,
            "user": self._user(review.author),
            "state": review.state,
            "body": review.body,
            "commit_id": review.commit or self._first_tips.get(pull.head or "", ""),
            "dismissed": review.dismissed,
            "comments_count": len(review.comments),
            "html_url": f"{self._page(pull)}#issuecomment-{review.id}",
        }
