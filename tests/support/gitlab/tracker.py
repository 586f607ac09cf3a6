"""Opening, listing and editing issues, and discussions on commits."""

from datetime import UTC, datetime

from tests.support.fakes.server import Refusal, Response, Routes
from tests.support.gitlab.parameters import PAGING
from tests.support.gitlab.projects import PROJECT, user_id
from tests.support.gitlab.subjects import ISSUE, item_document, item_of

route = Routes()
DISCUSSIONS = f"{PROJECT}/repository/commits/{{sha}}/discussions"
_FILTERS = {"author_username": str, "scope": ("all",), "state": ("opened", "all"), "updated_after?": str}


@route(f"GET {PROJECT}/issues", public=True, takes=_FILTERS | PAGING)
def list_issues(lab, request):
    query = request.query
    open_only, since = query["state"] == "opened", query.get("updated_after")
    found = lab.opened_by(query["author_username"], open_only=open_only, since=since)
    return lab.page(request, [item_document(lab, item) for item in found if not item.subject.is_pull], 20)


@route(
    f"POST {PROJECT}/issues", takes={"title": str, "description": str, "labels": str, "assignee_ids?": list}
)
def open_issue(lab, request):
    wanted = request.json
    if len(wanted["title"]) > 255:
        raise Refusal(400, {"title": ["is too long (maximum is 255 characters)"]})
    item = lab.add(is_pull=False, author=request.user, title=wanted["title"], body="")
    item.labels = list(filter(None, wanted["labels"].split(",")))
    item.assignees = [
        login for login in lab.levels(lab.path) if user_id(login) in wanted.get("assignee_ids", ())
    ]
    item.body = lab.run_quick_actions(item, request.user, wanted["description"])
    return Response(201, item_document(lab, item))


@route(f"PUT {ISSUE}", takes={"description": str, "state_event?": ("close",)})
def edit_issue(lab, request):
    item = item_of(lab, request)
    item.body = lab.run_quick_actions(item, request.user, request.json["description"])
    item.is_open &= "state_event" not in request.json
    item.updated = datetime.now(UTC)
    return Response(200, item_document(lab, item))


def _discussion_document(comment):
    note = {"id": int(comment.id), "author": {"username": comment.author}, "body": comment.body}
    return {"id": f"{int(comment.id):040x}", "individual_note": False, "notes": [note]}


@route(f"GET {DISCUSSIONS}", takes=PAGING)
def discussions(lab, request):
    return lab.page(request, list(map(_discussion_document, lab.on_commit(request.args["sha"]))), 20)


@route(f"POST {DISCUSSIONS}", takes={"body": str})
def start_discussion(lab, request):
    if not lab.git.resolve(sha := request.args["sha"]):
        raise Refusal(404, "404 Commit Not Found")
    return Response(
        201, _discussion_document(lab.comment_on_commit(sha, request.json["body"], by=request.user))
    )


@route(f"PUT {DISCUSSIONS}/{{discussion}}/notes/{{note}}", takes={"body": str})
def edit_note(lab, request):
    comment = lab.commit_comments[request.args["note"]]
    assert request.args["discussion"] == _discussion_document(comment)["id"]
    comment.body = request.json["body"]
    return Response(200, _discussion_document(comment)["notes"][0])
