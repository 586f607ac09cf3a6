"""Opening, listing and editing issues, and comments on commits."""

from datetime import UTC, datetime

from tests.support.fakes.server import Refusal, Response, Routes
from tests.support.github.repositories import REPO
from tests.support.github.subjects import checked_body, invalid, issue_document, item_of

route = Routes()


@route(f"GET {REPO}/issues", needs="issues:read")
def list_issues(hub, request):
    """Pull requests are listed too."""
    query = request.query
    found = hub.opened_by(query["creator"], open_only=query["state"] == "open", since=query.get("since"))
    documents = [issue_document(hub, i) | ({"pull_request": {}} if i.subject.is_pull else {}) for i in found]
    return hub.page(request, documents, 30)


@route(f"POST {REPO}/issues", needs="issues:write")
def open_issue(hub, request):
    wanted = request.json
    if not set(wanted["assignees"]) <= hub.roles.keys():
        raise invalid("assignees is invalid")
    if len(wanted["title"]) > 256:
        raise invalid("title is too long (maximum is 256 characters)")
    checked_body(wanted["body"])
    return Response(201, issue_document(hub, hub.add(is_pull=False, author=request.user, **wanted)))


@route(f"PATCH {REPO}/issues/{{issue_number}}", needs="issues:write")
def edit_issue(hub, request):
    item = item_of(hub, request)
    item.body, item.updated = checked_body(request.json["body"]), datetime.now(UTC)
    item.is_open &= request.json.get("state") != "closed"
    return Response(200, issue_document(hub, item))


def _comment_document(hub, comment):
    url = f"{hub.repo.url}/commit/{comment.sha}#commitcomment-{comment.id}"
    return {"id": int(comment.id), "user": {"login": comment.author}, "body": comment.body, "html_url": url}


@route(f"GET {REPO}/commits/{{commit_sha}}/comments", needs="metadata:read")
def commit_comments(hub, request):
    found = hub.on_commit(request.args["commit_sha"])
    return hub.page(request, [_comment_document(hub, comment) for comment in found], 30)


@route(f"POST {REPO}/commits/{{commit_sha}}/comments", needs="contents:read")
def comment_on_commit(hub, request):
    if not hub.git.resolve(sha := request.args["commit_sha"]):
        raise Refusal(422, f"No commit found for SHA: {sha}")
    comment = hub.comment_on_commit(sha, checked_body(request.json["body"]), by=request.user)
    return Response(201, _comment_document(hub, comment))


@route(f"PATCH {REPO}/comments/{{comment_id}}", needs="contents:write")
def edit_commit_comment(hub, request):
    comment = hub.commit_comments[request.args["comment_id"]]
    comment.body = checked_body(request.json["body"])
    return Response(200, _comment_document(hub, comment))
