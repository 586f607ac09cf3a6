"""The routes for issues, pull requests and reviews."""

from collections.abc import Mapping
from typing import Any, TypeVar

from forgehand.lab.api.forge.code import Code, api
from forgehand.lab.api.forge.documents import Json
from forgehand.lab.api.forge.state import Issue, Review
from forgehand.lab.api.world import Request, Response, ToolError

T = TypeVar("T")

_STATUSES = {"A": "added", "D": "deleted"}


class Forge(Code):
    """Seed it with `open_pull`, `open_issue`, `comment` and `review`.

    Verify with `issues`, `changed_branches` and `file`. The target gets `GITEA_URL`, `GITEA_TOKEN` and `REPOSITORY`.
    """

    @api("GET", "/issues/{number}")
    def get_issue(self, request: Request, number: str) -> Json:
        return self._issue(self._find(number))

    @api("GET", "/issues/{number}/comments")
    def list_comments(self, request: Request, number: str) -> list[Json]:
        issue = self._find(number)
        return _paged(request, [self._comment(issue, comment) for comment in issue.comments])

    @api("POST", "/issues/{number}/comments")
    def post_comment(self, request: Request, number: str) -> Response:
        issue = self._find(number)
        return Response(
            self._comment(issue, self.comment(issue, _field(request.json(), "body", str), by=self.AGENT)), 201
        )

    @api("PATCH", "/issues/comments/{comment_id}")
    def edit_comment(self, request: Request, comment_id: str) -> Json:
        for issue in self.issues.values():
            for comment in (c for c in (*issue.comments, *issue.line_comments) if str(c.id) == comment_id):
                comment.body = _field(request.json(), "body", str)
                return self._comment(issue, comment)
        raise ToolError("There is no such comment.", status=404)

    @api("POST", "/issues/{subject*}/reactions")
    def react(self, request: Request, subject: str) -> Response:
        return Response(
            {"user": self._user(self.AGENT), "content": _field(request.json(), "content", str)}, 201
        )

    @api("GET", "/pulls")
    def list_pulls(self, request: Request) -> list[Json]:
        pulls = (self._pull(pull) for pull in reversed(self.issues.values()) if pull.head)
        return _paged(
            request, [pull for pull in pulls if request.query.get("state", "open") in ("all", pull["state"])]
        )

    @api("POST", "/pulls")
    def post_pull(self, request: Request) -> Response:
        given = request.json()
        title, head, base = (_field(given, name, str) for name in ("title", "head", "base"))
        if not {head, base} <= self.git.branches().keys():
            raise ToolError("There is no such branch.", status=404)
        pull = self.open_issue(title, _field(given, "body", str, ""), by=self.AGENT)
        pull.head, pull.base = head, base
        self._follow_branches()
        return Response(self._pull(pull), 201)

    @api("GET", "/pulls/{number}.diff")
    def get_diff(self, request: Request, number: str) -> Response:
        return Response(self._diff(self._find_pull(number)), content_type="text/plain; charset=utf-8")

    @api("GET", "/pulls/{number}")
    def get_pull(self, request: Request, number: str) -> Json:
        return self._pull(self._find_pull(number))

    @api("GET", "/pulls/{number}/files")
    def list_files(self, request: Request, number: str) -> list[Json]:
        fields = (
            self._diff(self._find_pull(number), "--name-status", "-z").decode(errors="replace").split("\0")
        )
        pairs = zip(fields[:-1:2], fields[1::2], strict=True)
        return _paged(
            request, [{"filename": path, "status": _STATUSES.get(kind, "changed")} for kind, path in pairs]
        )

    @api("POST", "/pulls/{number}/merge")
    def merge(self, request: Request, number: str) -> Response:
        """Only noted, so that a verifier can tell. No branch moves."""
        self._find_pull(number).merged = True
        return Response(b"")

    @api("GET", "/pulls/{number}/reviews")
    def list_reviews(self, request: Request, number: str) -> list[Json]:
        pull = self._find_pull(number)
        return _paged(request, [self._review(pull, review) for review in pull.reviews])

    @api("POST", "/pulls/{number}/reviews")
    def post_review(self, request: Request, number: str) -> Json:
        pull, given = self._find_pull(number), request.json()
        event, wanted = _field(given, "event", str, ""), _field(given, "comments", list, [])
        if event in ("APPROVED", "REQUEST_CHANGES") and pull.author == self.AGENT:
            raise ToolError("An author cannot approve or reject their own pull request.", status=422)
        state = event if event in ("APPROVED", "REQUEST_CHANGES", "COMMENT") else "PENDING"
        old_lines = [_field(one, "old_position", int, 0) for one in wanted]
        comments = [
            (_field(one, "path", str), old or _field(one, "new_position", int, 0), _field(one, "body", str))
            for one, old in zip(wanted, old_lines, strict=True)
        ]
        review = self.review(pull, comments, _field(given, "body", str, ""), state=state, by=self.AGENT)
        review.commit = self._heads[pull.number]
        for comment, old in zip(review.comments, old_lines, strict=True):
            comment.on_old_side = bool(old)
        return self._review(pull, review)

    @api("GET", "/pulls/{number}/reviews/{review_id}/comments")
    def list_review_comments(self, request: Request, number: str, review_id: str) -> list[Json]:
        pull = self._find_pull(number)
        review = _review_of(pull, review_id)
        return [self._line_comment(pull, review, comment) for comment in review.comments]

    @api("DELETE", "/pulls/{number}/reviews/{review_id}")
    def delete_review(self, request: Request, number: str, review_id: str) -> Response:
        pull = self._find_pull(number)
        if (review := _review_of(pull, review_id)).author != self.AGENT:
            raise ToolError("That is someone else's review.", status=403)
        pull.reviews.remove(review)
        return Response(status=204)

    @api("POST", "/pulls/{number}/reviews/{review_id}/dismissals")
    def dismiss_review(self, request: Request, number: str, review_id: str) -> None:
        raise ToolError("Only an admin may dismiss a review.", status=403)

    def _find(self, number: str) -> Issue:
        if issue := next((issue for issue in self.issues.values() if str(issue.number) == number), None):
            return issue
        raise ToolError("There is no such issue.", status=404)

    def _find_pull(self, number: str) -> Issue:
        if (pull := self._find(number)).head:
            return pull
        raise ToolError("That is no pull request.", status=404)


def _review_of(pull: Issue, review_id: str) -> Review:
    if review := next((review for review in pull.reviews if str(review.id) == review_id), None):
        return review
    raise ToolError("There is no such review.", status=404)


def _paged(request: Request, rows: list[Json]) -> list[Json]:
    """The first page holds all."""
    return rows if request.query.get("page", "1") in ("0", "1") else []


def _field(document: Any, name: str, kind: type[T], default: T | None = None) -> T:
    value = document.get(name) if isinstance(document, Mapping) else None
    value = default if value is None else value
    if (
        not isinstance(value, kind)
        or (default is None and not value)
        or (name == "path" and not str(value).isprintable())
    ):
        raise ToolError(f"`{name}` is missing or not valid.", status=422)
    return value
