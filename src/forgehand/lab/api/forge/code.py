"""The routes for the repository, its people and git."""

import base64
from collections.abc import Callable

from forgehand.lab.api.forge.documents import Documents, Json
from forgehand.lab.api.forge.model import Model
from forgehand.lab.api.world import Method, Request, Response, ToolError, route


def api(verb: str, path: str = "") -> Callable[[Method], Method]:
    return route(verb, f"/api/v1/repos/{Model.REPOSITORY}{path}")


class Code(Documents):
    @route("GET", "/api/v1/user")
    def get_user(self, request: Request) -> Json:
        return self._user(self.AGENT)

    @api("GET")
    def get_repository(self, request: Request) -> Json:
        return self._repository()

    @api("GET", "/assignees")
    def list_writers(self, request: Request) -> list[Json]:
        return [self._user(self.OWNER), self._user(self.AGENT)]

    @api("GET", "/collaborators/{login}")
    def check_collaborator(self, request: Request, login: str) -> Response:
        return Response(status=204 if login == self.AGENT else 404)

    @api("GET", "/branches/{name*}")
    def get_branch(self, request: Request, name: str) -> Json:
        if not (tip := self.git.branches().get(name)):
            raise ToolError("There is no such branch.", status=404)
        return {"name": name, "commit": {"id": tip}, "protected": False}

    @api("GET", "/commits/{sha}/status")
    def get_status(self, request: Request, sha: str) -> Json:
        return {"sha": sha, "state": "pending", "statuses": [], "total_count": 0}

    @api("GET", "/contents/{path*}")
    def get_contents(self, request: Request, path: str) -> Json:
        content = self._content(request, path)
        encoded = base64.b64encode(content).decode()
        return {"type": "file", "path": path, "size": len(content), "encoding": "base64", "content": encoded}

    @api("GET", "/raw/{path*}")
    def get_raw(self, request: Request, path: str) -> Response:
        return Response(self._content(request, path), content_type="text/plain; charset=utf-8")

    @route("GET", f"/{Model.REPOSITORY}.git/info/refs")
    def git_refs(self, request: Request) -> Response:
        service = request.query.get("service", "")
        if service not in ("git-upload-pack", "git-receive-pack"):
            raise ToolError("Only git's smart protocol is served.")
        title = f"# service={service}\n"
        refs = self.git.run(
            service.removeprefix("git-"), "--stateless-rpc", "--advertise-refs", self.git.place
        )
        body = f"{len(title) + 4:04x}{title}0000".encode() + refs
        return Response(body, content_type=f"application/x-{service}-advertisement")

    @route("POST", f"/{Model.REPOSITORY}.git/git-upload-pack")
    def git_fetch(self, request: Request) -> Response:
        return self._exchange("upload-pack", request)

    @route("POST", f"/{Model.REPOSITORY}.git/git-receive-pack")
    def git_push(self, request: Request) -> Response:
        response = self._exchange("receive-pack", request)
        self._follow_branches()
        return response

    def _exchange(self, service: str, request: Request) -> Response:
        done = self.git.attempt(service, "--stateless-rpc", self.git.place, stdin=request.body)
        return Response(done.stdout, content_type=f"application/x-git-{service}-result")

    def _content(self, request: Request, path: str) -> bytes:
        revision = request.query.get("ref") or "main"
        if (content := self.git.read(revision, path)) is None:
            raise ToolError(f"object does not exist [id: {revision}, rel_path: {path}]", status=404)
        return content
