"""Reviews, which GitHub takes whole or not at all."""

from tests.support.fakes.server import Refusal, Response, Routes
from tests.support.github.model import Review, Thread
from tests.support.github.repositories import REPO
from tests.support.github.subjects import MAX_BODY, checked_body, item_of, remark_document, remark_of

route = Routes()
PULL = f"{REPO}/pulls/{{pull_number}}"
_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
    None: "PENDING",
}


def _unprocessable(reason):
    return Refusal(422, "Unprocessable Entity", errors=[reason])


def _add_review(hub, pull, author, state, body, commit):
    earlier = (r for r in hub.all_reviews.values() if r.subject == pull.subject and r.author == author)
    if any(review.state == "PENDING" for review in earlier):
        raise _unprocessable("User can only have one pending review per pull request")
    review = Review(str(next(hub.ids)), pull.subject, author, state, body, commit)
    hub.all_reviews[review.id] = review
    return review


def create(hub, pull, author, wanted):
    event, body, comments = wanted.get("event"), wanted.get("body", ""), wanted.get("comments", [])
    if event in ("APPROVE", "REQUEST_CHANGES") and author == pull.author:
        action = "approve" if event == "APPROVE" else "request changes on"
        raise _unprocessable(f"Can not {action} your own pull request")
    if event == "APPROVE" and author == "github-actions[bot]" and not hub.actions_may_approve:
        raise _unprocessable("GitHub Actions is not permitted to approve pull requests.")
    if event in ("COMMENT", "REQUEST_CHANGES") and not (body or comments):
        raise _unprocessable("You need to leave a comment indicating the requested changes.")
    if any(len(text) > MAX_BODY for text in (body, *(comment["body"] for comment in comments))):
        raise _unprocessable(f"Body is too long (maximum is {MAX_BODY} characters)")
    commit = wanted.get("commit_id", pull.head)
    if not hub.git.resolve(commit):
        raise _unprocessable("The commitOID is not part of the pull request")
    threads = [_thread(hub, pull, commit, comment) for comment in comments]
    review = _add_review(hub, pull, author, _STATES[event], body, commit)
    for thread, comment in zip(threads, comments, strict=True):
        hub.threads[thread.id] = thread
        hub.add_remark(pull.subject, author, comment["body"], review=review, thread=thread)
    return review


def _thread(hub, pull, commit, comment):
    path, side, line, start = comment["path"], comment["side"], comment["line"], comment.get("start_line")
    assert side in ("LEFT", "RIGHT") and (start is None or comment["start_side"] == side)
    if path not in hub.git.patches(pull.base, commit):
        raise _unprocessable("Path could not be resolved")
    for hunk in hub.git.hunks(pull.base, commit, path):
        numbers = [old if side == "LEFT" else new for old, new, _ in hunk]
        if line in numbers:
            if start is not None and (start not in numbers or start >= line):
                raise _unprocessable("Start line must precede the end line, in the same hunk")
            text = "\n".join(text for *_, text in hunk[: numbers.index(line) + 1])
            return Thread(f"PRRT_{next(hub.ids)}", pull.subject, path, side, start, line, text)
    raise _unprocessable("Line could not be resolved")


def add_reply(hub, first, author, body):
    """A reply brings an empty review of its own."""
    if first is not first.thread.comments[0]:
        raise _unprocessable("Replies to replies are not supported")
    pull = hub.items[first.subject]
    review = _add_review(hub, pull, author, "COMMENTED", "", pull.head)
    return hub.add_remark(pull.subject, author, body, review=review, thread=first.thread)


def is_visible(review, login):
    return review.state != "PENDING" or review.author == login


def _document(review):
    state = "DISMISSED" if review.dismissed else review.state
    author = {"login": review.author}
    return {
        "id": int(review.id),
        "user": author,
        "body": review.body,
        "state": state,
        "commit_id": review.commit,
    }


@route(f"GET {PULL}/reviews", needs="pull_requests:read")
def list_reviews(hub, request):
    subject = item_of(hub, request).subject
    found = [r for r in hub.all_reviews.values() if r.subject == subject and is_visible(r, request.user)]
    return hub.page(request, [_document(review) for review in found], 30)


@route(f"POST {PULL}/reviews", needs="pull_requests:write")
def post_review(hub, request):
    return Response(200, _document(create(hub, item_of(hub, request), request.user, request.json)))


@route(f"DELETE {PULL}/reviews/{{review_id}}", needs="pull_requests:write")
def delete_review(hub, request):
    review = hub.all_reviews[request.args["review_id"]]
    if review.state != "PENDING":
        raise _unprocessable("Can not delete a non-pending pull request review")
    del hub.all_reviews[review.id]
    for remark in [remark for remark in hub.remarks.values() if remark.review is review]:
        del hub.remarks[remark.id], hub.threads[remark.thread.id]
    return Response(200, _document(review))


@route(f"PUT {PULL}/reviews/{{review_id}}/dismissals", needs="pull_requests:write")
def dismiss(hub, request):
    review = hub.all_reviews[request.args["review_id"]]
    if review.dismissed or review.state in ("COMMENTED", "PENDING"):
        state = "dismissed" if review.dismissed else review.state.lower()
        raise _unprocessable(f"Can not dismiss a {state} pull request review")
    review.dismissed = True
    return Response(200, _document(review))


@route(f"POST {PULL}/comments/{{comment_id}}/replies", needs="pull_requests:write")
def reply(hub, request):
    remark = add_reply(hub, remark_of(hub, request), request.user, checked_body(request.json["body"]))
    return Response(201, remark_document(hub, remark))
