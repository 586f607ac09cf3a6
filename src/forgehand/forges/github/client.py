"""Where a GitHub server has its two APIs, and how to call the GraphQL one."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from forgehand.forges.http import Api, ForgeError, Token

READ_METADATA = "read access to the repository (`metadata: read`)"
READ_CONTENTS = "the `contents: read` permission"
READ_PULLS = "the `pull-requests: read` permission"
WRITE_PULLS = "the `pull-requests: write` permission"


def rest_base(server: str) -> str:
    host = urlsplit(server).hostname or ""
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"{server}/api/v3"


def graphql_url(server: str) -> str:
    return rest_base(server).removesuffix("/v3") + "/graphql"


def open_api(server: str, token: Token, env: Mapping[str, str]) -> Api:
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    return Api("github", rest_base(server), token, env, headers=headers)


class GraphQL:
    def __init__(self, api: Api, server: str, document: str = "operations.graphql") -> None:
        self._api = api
        self._document = document
        self._url = graphql_url(server)

    async def run(self, operation: str, *, needs: str, **variables: object) -> Any:
        """The data of an operation in the document, each of which is harmless to repeat."""
        request = {"query": _operations(self._document), "operationName": operation, "variables": variables}
        reply = await self._api.send("POST", self._url, json=request, needs=needs, repeatable=True)
        document = reply.json() or {}
        if errors := document.get("errors"):
            raise _refusal(operation, errors[0], needs)
        if not document.get("data"):
            raise reply.unexpected()
        return document["data"]


@cache
def _operations(document: str) -> str:
    return (files(__package__) / document).read_text(encoding="utf-8")


def _refusal(operation: str, error: Mapping[str, Any], needs: str) -> ForgeError:
    """GraphQL refuses with status 200."""
    reason = error.get("message", "")
    message = f"GitHub refused the GraphQL operation {operation}: {reason.rstrip('.')}."
    match error.get("type"):
        case "FORBIDDEN" | "INSUFFICIENT_SCOPES" | "NOT_FOUND":
            return ForgeError("token_permissions", f"{message} This call needs {needs}.", reason=reason)
        case "RATE_LIMITED" | "RATE_LIMIT":
            return ForgeError("forge_rate_limited", message, reason=reason)
        case _:
            return ForgeError("forge_refused", message, reason=reason)
