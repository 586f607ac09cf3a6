"""The fake GitLab's state, who may do what on it, and the humans' actions."""

import re
import secrets
from pathlib import Path
from typing import Any

from forgehand.forges.records import Repo, Subject
from tests.support.fakes.server import Refusal, Response, Routes
from tests.support.fakes.stage import FakeStage, Item
from tests.support.gitlab import notes, projects, subjects, tracker
from tests.support.gitlab.model import DEVELOPER, OWNER, Discussion, Remark, Token
from tests.support.gitlab.parameters import check_request
from tests.support.stage import SeenComment, SeenInline, SeenReview, Stage

ROUTES = Routes([*projects.route, *subjects.route, *notes.route, *tracker.route])
_EVENTS = {
    "approve": "approved this merge request",
    "request_changes": "requested changes",
    "comment": "left review comments",
}
_REVIEW_NOTE = re.compile(r"<!-- forgehand-verdict (\w+) .*?-->\s*")
_CODE_OR_COMMAND = re.compile(
    r"^```.+?\n```$|^/(approve|assign|close|draft|label|lock|merge|rebase|reopen|title)(?: [^\n]*)?(?:\n|\Z)",
    re.M | re.S | re.I,
)


class GitLabStage(FakeStage):
    api_prefix = "/api/v4"
    head_refs = "refs/merge-requests"
    push_refusal = "GitLab: You are not allowed to push code to protected branches on this project."

    def __init__(self, directory: Path, path: str = "org/team/sub/app", sub_path: str = "/gitlab") -> None:
        super().__init__(directory)
        self.path = path
        self._sub_path = sub_path
        self.members = {path: {self.bot: DEVELOPER}, path.partition("/")[0]: {self.owner: OWNER}}
        """Direct members' access levels, by project or group."""
        self.tokens: dict[str, Token] = {}
        self.discussions: dict[str, Discussion] = {}
        self.remarks: dict[str, Remark] = {}
        self.approvals: set[tuple[Subject, str]] = set()
        self.quick_actions: list[tuple[str, str]] = []
        """Who ran which."""
        self.unprepared_reads = 0
        """How many more times a merge request is shown before its diff is ready."""

    def start(self):
        self.repo = Repo("gitlab", self.origin + self._sub_path, self.path)
        self.env = {"GITLAB_URL": self.repo.server, "GITLAB_TOKEN": self.issue_token(Token(self.bot))}

    def issue_token(self, token: Token) -> str:
        text = f"glpat-{secrets.token_hex(10)}"
        self.tokens[text] = token
        return text

    def levels(self, path: str) -> dict[str, int]:
        """Inherited members too."""
        sources = (members for source, members in self.members.items() if f"{path}/".startswith(f"{source}/"))
        return dict(
            sorted((pair for members in sources for pair in members.items()), key=lambda pair: pair[1])
        )

    def can_write(self, login: str) -> bool:
        return self.levels(self.path).get(login, 0) >= DEVELOPER

    def git_user(self, token):
        known = self.tokens.get(token)
        return known and (known.login, "api" in known.scopes and self.can_write(known.login))

    def answer_api(self, request, path):
        route = ROUTES.find(request, path)
        check_request(route, request)
        token = self.tokens.get((request.headers["Authorization"] or "").removeprefix("Bearer "))
        if not token and (request.headers["Authorization"] or not route.rules.get("public")):
            raise Refusal(401, "401 Unauthorized")
        if token and request.method != "GET" and "api" not in token.scopes:
            why = "The request requires higher privileges than provided by the access token."
            return Response(403, {"error": "insufficient_scope", "error_description": why, "scope": "api"})
        request.user = token and token.login
        hidden = self.private and request.user not in self.levels(self.path)
        if "project" in request.args and (hidden or request.args["project"] != self.path):
            raise Refusal(404, "404 Project Not Found")
        return route.handler(self, request)

    def next_number(self, is_pull):
        return 1 + sum(subject.is_pull == is_pull for subject in self.items)

    def run_quick_actions(self, item: Item, author: str, text: str) -> str:
        """Returns the text without its commands. Code is found as loosely as older servers find it."""

        def run(match):
            if not match[1]:
                return match[0]
            command = match[1].lower()
            self.quick_actions.append((author, command))
            item.is_open &= command not in ("close", "merge")
            if command == "approve":
                self.approve(item.subject, author)
            return ""

        return _CODE_OR_COMMAND.sub(run, text.replace("\r", "")).rstrip()

    def add_note(self, subject: Subject, author: str, body: str, *, system=False, **where: Any) -> Remark:
        """`where` holds the `discussion` to join, or else whether a new one is `resolvable` and its `position`."""
        discussion = where.get("discussion") or Discussion(
            secrets.token_hex(20), subject, where.get("resolvable", False), where.get("position")
        )
        note = Remark(str(next(self.ids)), author, body, discussion, system)
        self.discussions[discussion.id], self.remarks[note.id] = discussion, note
        discussion.notes.append(note)
        return note

    def approve(self, pull: Subject, by: str) -> None:
        self.approvals.add((pull, by))
        self.add_note(pull, by, _EVENTS["approve"], system=True)

    def comment(self, subject, body, *, by=Stage.owner):
        return self.add_note(subject, by, self.run_quick_actions(self.items[subject], by, body)).id

    def review(self, pull, verdict, body, notes=(), *, by=Stage.owner):
        item = self.items[pull]
        for note in notes:
            lines = (line for hunk in self.git.hunks(item.base, item.head, note.path) for line in hunk)
            old, new, _ = next(line for line in lines if line[note.side == "new"] == note.line)
            position = {"old_path": note.path, "new_path": note.path, "old_line": old, "new_line": new}
            position |= {"position_type": "text", **subjects.diff_refs(self, item)}
            self.add_note(pull, by, note.body, resolvable=True, position=position)
        if body:
            self.comment(pull, body, by=by)
        if verdict == "approve":
            self.approve(pull, by)
        else:
            self.add_note(pull, by, _EVENTS[verdict], system=True)

    def reply(self, pull, inline_id, body, *, by=Stage.owner):
        self.add_note(pull, by, body, discussion=self.remarks[inline_id].discussion)

    def resolve(self, pull, inline_id, *, by=Stage.owner):
        self.remarks[inline_id].discussion.resolved_by = by

    def dismiss(self, pull, review_id):
        """A request for changes is a discussion, and a maintainer dismisses it by resolving it."""
        self.resolve(pull, review_id)

    def label(self, subject, name):
        super().label(subject, name)
        self.add_note(subject, self.owner, f'added ~"{name}" label', system=True)

    def url(self, subject):
        return f"{self.repo.url}/-/{'merge_requests' if subject.is_pull else 'issues'}/{subject.number}"

    def _notes(self, subject: Subject, *, on_lines: bool) -> list[Remark]:
        here = (note for note in self.remarks.values() if note.discussion.subject == subject)
        return [note for note in here if bool(note.discussion.position) == on_lines]

    def _review_marker(self, note: Remark) -> re.Match | None:
        return _REVIEW_NOTE.match(note.body) if note.author == self.bot else None

    def comments(self, subject):
        plain = (n for n in self._notes(subject, on_lines=False) if not (n.system or self._review_marker(n)))
        return [SeenComment(note.id, note.author, note.body) for note in plain]

    def reviews(self, pull):
        """The bot's reviews are its marked notes, and other people's are system notes."""
        seen = []
        for note in self._notes(pull, on_lines=False):
            if marker := self._review_marker(note):
                verdict, body = marker[1], note.body[marker.end() :]
            elif note.system and note.author != self.bot and note.body in _EVENTS.values():
                verdict, body = next(name for name in _EVENTS if _EVENTS[name] == note.body), ""
            else:
                continue
            unapproved = verdict == "approve" and (pull, note.author) not in self.approvals
            seen.append(
                SeenReview(
                    note.id, note.author, verdict, body, unapproved or bool(note.discussion.resolved_by)
                )
            )
        return seen

    def inline_comments(self, pull):
        seen = []
        for note in self._notes(pull, on_lines=True):
            position, resolved = note.discussion.position, bool(note.discussion.resolved_by)
            side = "new" if position["new_line"] else "old"
            if not note.system:
                place = position["new_path"], position[f"{side}_line"], side
                seen.append(SeenInline(note.id, note.author, *place, note.body, resolved))
        return seen
