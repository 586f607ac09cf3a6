"""The real bare repository behind a fake forge."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from tests.support.fakes.server import Request, Response
from tests.support.stage import Files

Hunk = list[tuple[int | None, int | None, str]]
"""The old number, the new number and the text of each line."""

_CONFIG = """
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
[transfer]
hideRefs = refs/forks
[receive]
hideRefs = refs/pull
hideRefs = refs/merge-requests
autoGC = false
"""
_HOOK = """#!/bin/sh
grep -qxF "$1" protected || exit 0
cat refusal >&2
exit 1
"""


class BareRepository:
    """Forks' branches are kept in it too, under hidden refs."""

    def __init__(self, path: Path, refusal: str) -> None:
        self.path = path
        self._env = {"PATH": os.environ["PATH"], "GIT_DIR": str(path), "GIT_CONFIG_NOSYSTEM": "1"}
        self.git("init", "--bare", "--quiet", "--template=", "--initial-branch=main")
        with (path / "config").open("a") as config:
            config.write(_CONFIG)
        (path / "protected").touch()
        (path / "refusal").write_text(f"{refusal}\n")
        (path / "hooks").mkdir()
        (path / "hooks/update").write_text(_HOOK)
        (path / "hooks/update").chmod(0o755)
        self.patches = cache(self._patches)

    def git(self, *args: str, stdin: bytes = b"", check: bool = True, **env: str) -> bytes:
        done = subprocess.run(
            ["git", *args], input=stdin, env=self._env | env, capture_output=True, check=False
        )
        assert not (check and done.returncode), done.stderr.decode()
        return done.stdout

    def resolve(self, revision: str) -> str | None:
        found = self.git("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}", check=False)
        return found.decode().strip() or None

    def commit(self, ref: str, files: Files, author: str) -> str:
        parent = self.resolve(ref) or self.resolve("refs/heads/main")
        header = (
            f"commit {ref}\nmark :1\ncommitter {author} <{author}@example.com> now\ndata 12\nChange files\n"
        )
        parts = [(header + (f"from {parent}\n" if parent else "")).encode()]
        for path, content in files.items():
            name = b'"%s"' % b"".join(b"\\%03o" % byte for byte in path.encode())
            if content is None:
                parts.append(b"D %s\n" % name)
            else:
                data = content.encode() if isinstance(content, str) else content
                parts.append(b"M 100644 inline %s\ndata %d\n%s\n" % (name, len(data), data))
        script = b"".join([*parts, b"\nget-mark :1\n"])
        return self.git("fast-import", "--quiet", "--date-format=now", stdin=script).decode().strip()

    def read(self, commit: str, path: str) -> tuple[str | None, bytes]:
        """`blob`, `tree` or None, and the content."""
        header, _, content = self.git("cat-file", "--batch", stdin=f"{commit}:{path}\n".encode()).partition(
            b"\n"
        )
        return (None, b"") if header.endswith(b" missing") else (header.split()[1].decode(), content[:-1])

    def protect(self, branch: str) -> None:
        with (self.path / "protected").open("a") as protected:
            protected.write(f"refs/heads/{branch}\n")

    def _patches(self, base: str, head: str) -> dict[str, str]:
        """The hunks of each file that changed since the merge base, by its new path."""
        diff = ("diff", "--find-renames", f"{base}...{head}")
        paths = self.git(*diff, "--name-only", "-z").decode().split("\0")[:-1]
        texts = re.split(r"^diff --git ", self.git(*diff).decode(errors="replace"), flags=re.M)[1:]
        return {
            path: "".join(text.partition("\n@@ ")[1:]).strip("\n")
            for path, text in zip(paths, texts, strict=True)
        }

    def hunks(self, base: str, head: str, path: str) -> list[Hunk]:
        hunks: list[Hunk] = []
        for text in filter(None, self.patches(base, head).get(path, "").split("\n")):
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", text):
                old, new = int(header[1]), int(header[2])
                hunks.append([(None, None, text)])
            elif text[0] in "+- ":
                hunks[-1].append((old if text[0] != "+" else None, new if text[0] != "-" else None, text))
                old, new = old + (text[0] != "+"), new + (text[0] != "-")
        return hunks

    def serve(self, request: Request, path: str) -> Response:
        """Answer a request of git's smart protocol. Only a request with a user may push."""
        output = self.git(
            "http-backend",
            stdin=request.body,
            check=False,
            GIT_PROJECT_ROOT=str(self.path),
            GIT_HTTP_EXPORT_ALL="1",
            PATH_INFO=path,
            REQUEST_METHOD=request.method,
            QUERY_STRING=urlencode(request.query),
            CONTENT_TYPE=request.headers["Content-Type"] or "",
            HTTP_CONTENT_ENCODING=request.headers["Content-Encoding"] or "",
            HTTP_GIT_PROTOCOL=request.headers["Git-Protocol"] or "",
            REMOTE_USER=request.user or "",
        )
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Response(int(headers.pop("Status", "200")[:3]), body, headers)
