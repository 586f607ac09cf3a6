"""GitHub's GraphQL API: queries are validated and run against its published schema."""

import json
from functools import cache

from forgehand.forges.records import Subject
from tests.support.fakes.server import Refusal, Response
from tests.support.github.reviews import is_visible
from tests.support.github.subjects import remark_document
from tests.support.npm import npm_file


class GraphRefusal(Exception):
    """Holds the type and the message."""


@cache
def _schema():
    from graphql import build_client_schema

    introspection = json.loads(npm_file("@octokit/graphql-schema", "16.0.0", "schema.json").read_bytes())
    return build_client_schema(introspection.get("data", introspection), assume_valid=True)


@cache
def _validated(query):
    from graphql import NoDeprecatedCustomRule, parse, specified_rules, validate

    document = parse(query)
    errors = validate(_schema(), document, [*specified_rules, NoDeprecatedCustomRule])
    assert not errors, errors
    return document


def answer(hub, request, token):
    from graphql import execute_sync

    if token is None:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    result = execute_sync(
        _schema(),
        _validated(request.json["query"]),
        Root(hub, token),
        variable_values=request.json.get("variables"),
        operation_name=request.json.get("operationName"),
    )
    causes = [error.original_error for error in result.errors or ()]
    assert all(isinstance(cause, GraphRefusal) for cause in causes), result.errors
    errors = [{"type": cause.args[0], "message": cause.args[1]} for cause in causes]
    return Response(200, {"data": result.data} | ({"errors": errors} if errors else {}))


class Root:
    def __init__(self, hub, token):
        self._hub = hub
        self._token = token
        self.viewer = {"login": token.login}

    def repository(self, _, owner, name, **__):
        if f"{owner}/{name}" != self._hub.path:
            raise GraphRefusal(
                "NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'."
            )
        return {"pullRequest": lambda _, number: self._pull(Subject(number))}

    def node(self, _, id):
        return self._thread(self._hub.threads[id])

    def resolveReviewThread(self, _, input):
        self._require("pull_requests:write", "contents:write")
        thread = self._hub.threads[input["threadId"]]
        thread.resolved_by = thread.resolved_by or self._token.login
        return {"thread": self._thread(thread)}

    def _require(self, *needs):
        if not all(map(self._token.allows, needs)):
            raise GraphRefusal("FORBIDDEN", "Resource not accessible by integration")

    def _pull(self, subject):
        self._require("pull_requests:read")
        threads = [t for t in self._hub.threads.values() if t.subject == subject and self._comments(t)]
        dismissals = [
            {
                "__typename": "ReviewDismissedEvent",
                "previousReviewState": r.state,
                "review": {"fullDatabaseId": r.id},
            }
            for r in self._hub.all_reviews.values()
            if r.subject == subject and r.dismissed
        ]
        return {
            "reviewThreads": self._connection([self._thread(thread) for thread in threads]),
            "timelineItems": lambda _, last, **__: {"nodes": dismissals[-last:]},
        }

    def _comments(self, thread):
        return [comment for comment in thread.comments if is_visible(comment.review, self._token.login)]

    def _thread(self, thread):
        # `resolvedBy` can only be a user.
        by_person = thread.resolved_by and not thread.resolved_by.endswith("[bot]")
        return {
            "__typename": "PullRequestReviewThread",
            "id": thread.id,
            "path": thread.path,
            "line": None if thread.outdated else thread.line,
            "originalLine": thread.line,
            "diffSide": thread.side,
            "isResolved": bool(thread.resolved_by),
            "resolvedBy": {"login": thread.resolved_by} if by_person else None,
            "comments": self._connection([self._comment(comment) for comment in self._comments(thread)]),
        }

    def _comment(self, remark):
        login = remark.author.removesuffix("[bot]")
        return {
            "fullDatabaseId": remark.id,
            "state": "PENDING" if remark.review.state == "PENDING" else "SUBMITTED",
            "author": {"__typename": "User" if login == remark.author else "Bot", "login": login},
            "body": remark.body,
            "url": remark_document(self._hub, remark)["html_url"],
            "diffHunk": remark.thread.hunk,
            "pullRequestReview": {"fullDatabaseId": remark.review.id},
        }

    def _connection(self, nodes):
        def page(_, first, after=None):
            assert 1 <= first <= 100
            start = int(after or 0)
            end = start + min(first, self._hub.page_size)
            return {
                "nodes": nodes[start:end],
                "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)},
            }

        return page
