"""A real git repository. Its first commits are the same in every run."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

Files = Mapping[str, str | None]
"""Each path's text, or None to delete it."""

_AUTHOR = "Author <author@example.com> 1700000000 +0000"


class Repository:
    def __init__(self, place: Path, branches: Mapping[str, Files]) -> None:
        """Each branch is one commit. All but `main`, which comes first, start from it."""
        self.place = str(place)
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": self.place,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.run("init", "--bare", "--template=", "--initial-branch=main")
        self.run("fast-import", "--quiet", stdin=b"".join(_commit(*branch) for branch in branches.items()))

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise RuntimeError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        settings = (
            "uploadpack.allowAnySHA1InWant=true",
            "uploadpack.allowFilter=true",
            "receive.autogc=false",
        )
        command = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
        return subprocess.run(command, input=stdin, env=self._env, capture_output=True, check=False)

    def branches(self) -> dict[str, str]:
        listing = self.text("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listing.split("\n") if line)

    def read(self, revision: str, path: str) -> bytes | None:
        name = f"{revision}:{path}"
        done = None if "\0" in name else self.attempt("cat-file", "blob", "--end-of-options", name)
        return done.stdout if done and not done.returncode else None


def _commit(branch: str, files: Files) -> bytes:
    parent = "" if branch == "main" else "from refs/heads/main\n"
    stream = f"commit refs/heads/{branch}\ncommitter {_AUTHOR}\n".encode() + _data(branch) + parent.encode()
    for path, text in files.items():
        stream += f"D {path}\n".encode() if text is None else f"M 644 inline {path}\n".encode() + _data(text)
    return stream


def _data(text: str) -> bytes:
    return b"data %d\n%b\n" % (len(text.encode()), text.encode())
