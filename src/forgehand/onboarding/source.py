"""Where a workflow gets forgehand from."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from forgehand.failures import ForgehandError
from forgehand.vcs.git import Git

# Only what is plain text in YAML and in a shell, because it is written into both. Credentials are dropped.
_ADDRESS = re.compile(
    r"(?:(?:git\+)?(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/"
    r"|ssh://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/)|[\w.-]+@(?P<scp>[\w.-]+):/?)?"
    r"(?P<path>\w[\w.-]*(?:/\w[\w.-]*?)+?)(?:\.git)?/?(?:@(?P<ref>\w[\w./+-]*))?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Source:
    origin: str | None
    """Scheme and host. None means the forge that the workflow runs on."""
    path: str
    ref: str | None = None

    @property
    def host(self) -> str | None:
        return urlsplit(self.origin).hostname if self.origin else None


def read_address(text: str) -> Source | None:
    """A git address in any of its spellings, or `owner/name`, with `@REF` or without."""
    if not (found := _ADDRESS.fullmatch(text.strip())):
        return None
    host = found["web"] or found["ssh"] or found["scp"]
    return Source(host and f"{found['scheme'] or 'https'}://{host}".lower(), found["path"], found["ref"])


def given_source(text: str) -> Source:
    source = read_address(text)
    if source is None or source.ref is None:
        # Not quoted, as it may hold a password.
        raise ForgehandError(
            "invalid_usage",
            "`--source` should name a repository that holds forgehand, and a commit, tag or branch of it.",
            next_step="Write it as `URL@REF`, or as `OWNER/NAME@REF` for one on this repository's own forge.",
        )
    return source


def installed_source(env: Mapping[str, str]) -> Source | None:
    """The repository and commit of this installation, where the installer recorded them."""
    record = json.loads(distribution("forgehand").read_text("direct_url.json") or "{}")
    if "vcs_info" in record and not record["url"].startswith("file:"):
        url, commit = record["url"], record["vcs_info"]["commit_id"]
    elif "dir_info" in record or "vcs_info" in record:
        url, commit = _published(Path(url2pathname(urlsplit(record["url"]).path)), env)
    else:
        return None
    source = read_address(f"{url}@{commit}")
    return source if source and source.origin else None


def _published(clone: Path, env: Mapping[str, str]) -> tuple[str, str]:
    """A clone's remote, and its newest commit that the remote has too. Empty where there is none."""
    if not (clone / ".git").exists():
        return "", ""
    git = Git.at(clone, env)
    url = git.attempt("remote", "get-url", "origin").stdout.decode().strip()
    known = git.text("for-each-ref", "--format=%(objectname)", "refs/remotes/origin").split()
    return url, git.attempt("merge-base", "HEAD", *known[:200]).stdout.decode().strip()
