"""Issues, pull requests, their comments and reactions."""

from forgehand.forges.records import Subject
from tests.support.fakes.server import Refusal, Response, Routes
from tests.support.github.repositories import REPO

route = Routes()
MAX_BODY = 65_536


def invalid(message):
    return Refusal(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def checked_body(body):
    if not body.strip():
        raise invalid("Body cannot be blank")
    if len(body) > MAX_BODY:
        raise invalid(f"Body is too long (maximum is {MAX_BODY} characters)")
    return body


def item_of(hub, request):
    number = int(request.args.get("pull_number") or request.args["issue_number"])
    item = hub.items.get(Subject(number))
    if not item and "issue_number" in request.args:
        item = hub.items.get(Subject(number, is_pull=False))
    if not item:
        raise Refusal(404, "Not Found")
    return item


def remark_of(hub, request):
    """The two kinds of comment are numbered apart, and neither is found at the other's address."""
    remark = hub.remarks.get(request.args["comment_id"])
    if not remark or bool(remark.thread) != ("/pulls/" in request.path):
        raise Refusal(404, "Not Found")
    return remark


def _by_kind(level):
    def need(hub, request):
        found = remark_of(hub, request) if "comment_id" in request.args else item_of(hub, request)
        return f"{'pull_requests' if found.subject.is_pull else 'issues'}:{level}"

    return need


def remark_document(hub, remark):
    anchor = "discussion_r" if remark.thread else "issuecomment-"
    url = f"{hub.url(remark.subject)}#{anchor}{remark.id}"
    return {"id": int(remark.id), "user": {"login": remark.author}, "body": remark.body, "html_url": url}


def issue_document(hub, item):
    return {
        "number": item.subject.number,
        "html_url": hub.url(item.subject),
        "state": "open" if item.is_open else "closed",
        "title": item.title,
        "body": item.body or None,
        "user": {"login": item.author},
        "author_association": hub.association(item.author),
        "labels": [{"name": name} for name in item.labels],
    }


def _pull_document(hub, pull):
    home = {"id": 1, "full_name": hub.path}
    source = {"id": 2, "full_name": f"{pull.fork}/{hub.path.partition('/')[2]}"} if pull.fork else home
    return issue_document(hub, pull) | {
        "draft": pull.draft,
        "base": {"ref": pull.base_branch, "sha": pull.base, "repo": home},
        "head": {"ref": pull.branch, "sha": pull.head, "repo": source},
    }


@route(f"PATCH {REPO}/issues/comments/{{comment_id}}", needs=_by_kind("write"))
@route(f"PATCH {REPO}/pulls/comments/{{comment_id}}", needs="pull_requests:write")
def edit_comment(hub, request):
    remark = remark_of(hub, request)
    remark.body = checked_body(request.json["body"])
    return Response(200, remark_document(hub, remark))


@route(f"DELETE {REPO}/issues/comments/{{comment_id}}", needs=_by_kind("write"))
def delete_comment(hub, request):
    del hub.remarks[remark_of(hub, request).id]
    return Response(204)


@route(f"POST {REPO}/issues/{{issue_number}}/reactions", needs=_by_kind("write"))
@route(f"POST {REPO}/issues/comments/{{comment_id}}/reactions", needs=_by_kind("write"))
@route(f"POST {REPO}/pulls/comments/{{comment_id}}/reactions", needs="pull_requests:write")
def react(hub, request):
    assert request.json["content"] == "eyes"
    target = remark_of(hub, request).id if "comment_id" in request.args else item_of(hub, request).subject
    status = 200 if (target, request.user) in hub.eyes else 201
    hub.eyes.add((target, request.user))
    return Response(status, {"content": "eyes"})


@route(f"GET {REPO}/issues/{{issue_number}}", needs=_by_kind("read"))
def issue(hub, request):
    return Response(200, issue_document(hub, item_of(hub, request)))


@route(f"GET {REPO}/issues/{{issue_number}}/comments", needs=_by_kind("read"))
def comments(hub, request):
    seen = hub.comments(item_of(hub, request).subject)
    return hub.page(request, [remark_document(hub, hub.remarks[comment.id]) for comment in seen], 30)


@route(f"POST {REPO}/issues/{{issue_number}}/comments", needs=_by_kind("write"))
def post_comment(hub, request):
    remark = hub.add_remark(item_of(hub, request).subject, request.user, checked_body(request.json["body"]))
    return Response(201, remark_document(hub, remark))


@route(f"GET {REPO}/pulls/{{pull_number}}", needs="pull_requests:read")
def pull(hub, request):
    assert "diff" not in request.headers["Accept"], "The diff endpoint refuses a change of over 300 files"
    return Response(200, _pull_document(hub, item_of(hub, request)))


@route(f"GET {REPO}/pulls/{{pull_number}}/files", needs="pull_requests:read")
def files(hub, request):
    item = item_of(hub, request)
    patches = list(hub.git.patches(item.base, item.head).items())[:3000]
    return hub.page(request, [{"filename": path} | ({"patch": p} if p else {}) for path, p in patches], 30)


@route(f"GET {REPO}/pulls", needs="pull_requests:read")
def list_pulls(hub, request):
    assert request.query["state"] == "open"
    head, owner = request.query.get("head", ""), hub.path.partition("/")[0]
    # A filter without the owner's name is ignored.
    found = [
        p for p in hub.pulls() if p.is_open and (":" not in head or head == f"{p.fork or owner}:{p.branch}")
    ]
    return hub.page(request, [_pull_document(hub, item) for item in found], 30)


@route(f"POST {REPO}/pulls", needs="pull_requests:write")
def open_pull(hub, request):
    wanted = request.json
    if request.user == "github-actions[bot]" and not hub.actions_may_approve:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    if not (hub.head(wanted["head"]) and hub.head(wanted["base"])):
        raise invalid("head or base is invalid")
    if any(p.is_open and not p.fork and p.branch == wanted["head"] for p in hub.pulls()):
        raise invalid(f"A pull request already exists for {wanted['head']}.")
    if len(wanted["title"]) > 256:
        raise invalid("title is too long (maximum is 256 characters)")
    text = {"title": wanted["title"], "body": wanted.get("body") and checked_body(wanted["body"])}
    item = hub.add(
        is_pull=True, author=request.user, branch=wanted["head"], base_branch=wanted["base"], **text
    )
    return Response(201, _pull_document(hub, item))
