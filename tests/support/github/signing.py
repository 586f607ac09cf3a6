"""The fake GitHub with a rule that every commit be signed, and the calls by which GitHub signs one."""

import base64

from tests.support.fakes.server import Refusal, Response, Routes
from tests.support.github import description, graph
from tests.support.github.repositories import REPO
from tests.support.github.stage import GitHubStage

route = Routes()
_RULE = """#!/bin/sh
echo 'error: GH013: Repository rule violations found.' >&2
echo '- Commits must have verified signatures.' >&2
exit 1
"""


class SigningStage(GitHubStage):
    """A commit counts as signed if its committer is GitHub."""

    def __init__(self, directory):
        super().__init__(directory)
        (self.git.path / "hooks/pre-receive").write_text(_RULE)
        (self.git.path / "hooks/pre-receive").chmod(0o755)
        self.before_api = lambda: None

    def answer_api(self, request, path):
        if path == "/graphql" and request.json["operationName"] in ("MoveBranch", "Commit"):
            return self._mutate(request)
        if "/git/" not in path and not path.endswith("/update-branch"):
            return super().answer_api(request, path)
        self.before_api()
        self.before_api = lambda: None
        found = route.find(request, path.removeprefix("/v3"))
        description.check_request(found, request)
        self._authorise(found, request)
        return description.checked_reply(found, found.handler(self, request))

    def _mutate(self, request):
        from graphql import execute_sync

        self._caller(request)
        document, given = graph._validated(request.json["query"]), request.json
        result = execute_sync(
            graph._schema(), document, self, None, given["variables"], given["operationName"]
        )
        errors = [
            {"type": "STALE_DATA", "message": str(error.original_error)} for error in result.errors or ()
        ]
        assert all(isinstance(error.original_error, Refusal) for error in result.errors or ()), result.errors
        return Response(200, {"data": result.data} | ({"errors": errors} if errors else {}))

    def updateRefs(self, _, input):
        [update] = input["refUpdates"]
        assert not update["force"]
        self.move(update["name"].removeprefix("refs/heads/"), update["beforeOid"], update["afterOid"])
        return {}

    def createCommitOnBranch(self, _, input):
        parent, changes = input["expectedHeadOid"], input["fileChanges"]
        entries = [("100644", self.blob(added["contents"]), added["path"]) for added in changes["additions"]]
        entries += [("100644", None, deleted["path"]) for deleted in changes["deletions"]]
        message = "\n\n".join(filter(None, input["message"].values()))
        made = self.make_commit(self.tree(parent, entries), [parent], message, "GitHub")
        self.move(input["branch"]["branchName"], parent, made)
        return {"commit": {"oid": made}}

    def text(self, *args, **options):
        return self.git.git(*args, **options).decode().strip()

    def blob(self, encoded):
        return self.text("hash-object", "-w", "--stdin", stdin=base64.b64decode(encoded))

    def tree(self, base, entries):
        index = {"GIT_INDEX_FILE": str(self.git.path / "scratch-index")}
        rows = "".join(f"{mode if oid else 0} {oid or '0' * 40}\t{path}\0" for mode, oid, path in entries)
        self.text("read-tree", base, **index)
        self.text("update-index", "-z", "--index-info", stdin=rows.encode(), **index)
        return self.text("write-tree", **index)

    def make_commit(self, tree, parents, message, committer):
        who = ("-c", f"user.name={committer}", "-c", "user.email=noreply@example.com")
        return self.text(*who, "commit-tree", tree, *(f"-p{parent}" for parent in parents), "-m", message)

    def move(self, branch, before, after):
        if (self.head(branch) or "0" * 40) != before:
            raise Refusal(422, f"Expected branch to point to {before} but it did not.")
        self.text("update-ref", f"refs/heads/{branch}", after)

    def commit_document(self, sha):
        tree, committer, *parents = self.text("log", "-1", "--format=%T %cn %P", sha).split()
        return {
            "sha": sha,
            "tree": {"sha": tree},
            "parents": [{"sha": parent} for parent in parents],
            "verification": {"verified": committer == "GitHub"},
        }


@route(f"POST {REPO}/git/blobs", needs="contents:write")
def blob(hub, request):
    return Response(201, {"sha": hub.blob(request.json["content"])})


@route(f"POST {REPO}/git/trees", needs="contents:write")
def tree(hub, request):
    entries = [(entry["mode"], entry["sha"], entry["path"]) for entry in request.json["tree"]]
    return Response(201, {"sha": hub.tree(request.json["base_tree"], entries)})


@route(f"POST {REPO}/git/commits", needs="contents:write")
def commit(hub, request):
    wanted = request.json
    is_signed = request.user.endswith("[bot]") and not wanted.keys() & {"author", "committer", "signature"}
    made = hub.make_commit(
        wanted["tree"], wanted["parents"], wanted["message"], "GitHub" if is_signed else "user"
    )
    return Response(201, hub.commit_document(made))


@route(f"GET {REPO}/git/commits/{{commit_sha}}", needs="contents:read")
def read_commit(hub, request):
    return Response(200, hub.commit_document(request.args["commit_sha"]))


@route(f"GET {REPO}/git/ref/{{ref*}}", needs="contents:read")
def read_ref(hub, request):
    if not (sha := hub.git.resolve(f"refs/{request.args['ref']}")):
        raise Refusal(404, "Not Found")
    return Response(200, {"object": {"sha": sha}})


@route(f"PUT {REPO}/pulls/{{pull_number}}/update-branch", needs="pull_requests:write")
def update_branch(hub, request):
    [pull] = [pull for pull in hub.pulls() if str(pull.subject.number) == request.args["pull_number"]]
    parents = [request.json["expected_head_sha"], hub.head(pull.base_branch)]
    merged = hub.make_commit(hub.text("merge-tree", "--write-tree", *parents), parents, "Merge", "GitHub")
    hub.move(pull.branch, parents[0], merged)
    return Response(202, {"message": "Updating pull request branch."})
