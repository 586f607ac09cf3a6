"""Gitea's JSON to records and back."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from forgehand.forges.markup import with_code
from forgehand.forges.records import Comment, InlineComment, Issue, PullRequest, Review, Thread
from forgehand.forges.verdicts import with_superseded_dismissed
from forgehand.result import Verdict

# GitHub's word, APPROVE, gets a 200 and leaves the review unpublished.
EVENTS: Mapping[Verdict, str] = {
    "approve": "APPROVED",
    "comment": "COMMENT",
    "request_changes": "REQUEST_CHANGES",
}
VERDICTS = {event: verdict for verdict, event in EVENTS.items()}


def author(data: Any) -> str:
    return str((data.get("user") or {}).get("login", "Ghost"))


def comment(data: Any) -> Comment:
    return Comment(str(data["id"]), author(data), data["body"], data["html_url"])


def issue(data: Any) -> Issue:
    return Issue(**_issue_fields(data))


def pull(data: Any) -> PullRequest:
    head, base = data["head"], data["base"]
    # After an AGit push, which any reader may make, the head claims to be in the base repository.
    has_branch = head["repo"] is not None and not head["ref"].startswith("refs/pull/")
    return PullRequest(
        **_issue_fields(data),
        is_open=data["state"] == "open",
        draft=data.get("draft", False),
        base_branch=base["ref"],
        base_sha=base["sha"],
        # Gitea works it out some time after a push, so one that lags behind the base may be out of date.
        merge_base=data["merge_base"] or None
        if data["state"] != "open" or data["merge_base"] == data["base"]["sha"]
        else None,
        changed_files=data.get("changed_files") or 0,
        head_sha=head["sha"],
        head_ref=f"refs/pull/{data['number']}/head",
        head_branch=head["ref"] if has_branch else head["label"],
        head_repo=head["repo"]["full_name"] if has_branch else None,
        from_outside=not has_branch or head["repo_id"] != base["repo_id"],
    )


def _issue_fields(data: Any) -> dict[str, Any]:
    return {
        "number": data["number"],
        "url": data["html_url"],
        "title": data["title"],
        "body": data["body"] or "",
        "author": author(data),
        "labels": tuple(label["name"] for label in data["labels"] or ()),
    }


def reviews(published: Sequence[Any]) -> tuple[Review, ...]:
    return with_superseded_dismissed([_review(data) for data in published])


def _review(data: Any) -> Review:
    return Review(
        id=str(data["id"]),
        author=author(data),
        verdict=VERDICTS[data["state"]],
        body=data["body"],
        commit=data["commit_id"] or None,
        dismissed=data["dismissed"],
    )


def threads(review: Any, comments: Sequence[Any]) -> Iterator[Thread]:
    """Gitea lists replies among a review's own comments, unordered and with no link to what they answer."""
    # The review's entry in the timeline is numbered after its own comments, and before any reply.
    entry = re.search(r"#issuecomment-(\d+)$", review["html_url"])
    published_at = int(entry[1]) if entry else 0
    places: dict[tuple[str, int, int], list[list[Any]]] = {}
    for data in sorted(comments, key=lambda data: data["id"]):
        here = places.setdefault((data["path"], data["position"], data["original_position"]), [])
        if not here or data["id"] < published_at:
            here.append([])
        here[-1].append(data)
    for (path, new_line, old_line), here in places.items():
        # The page shows all that is on one line as one conversation, and marks its first comment.
        resolver = here[0][0]["resolver"]
        for conversation in here:
            yield Thread(
                id=str(conversation[0]["id"]),
                path=path,
                line=new_line or old_line or None,
                side="old" if old_line else "new",
                hunk=conversation[0]["diff_hunk"],
                comments=tuple(map(comment, conversation)),
                resolved_by=resolver["login"] if resolver else None,
                review_id=str(review["id"]),
            )


def inline(comment: InlineComment) -> dict[str, Any]:
    """Gitea has neither ranges nor suggestions, so a comment sits on its last line and shows the new code."""
    first, last = (line.new if comment.side == "new" else line.old for line in (comment.first, comment.last))
    body = comment.body
    if comment.suggestion is not None:
        lines = f"line {last}" if first == last else f"lines {first} to {last}"
        if comment.suggestion:
            body = with_code(f"{body}\n\nSuggestion: replace {lines} with", comment.suggestion)
        else:
            body += f"\n\nSuggestion: delete {lines}."
    return {"path": comment.path, "body": body, f"{comment.side}_position": last}
