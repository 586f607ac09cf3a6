"""What one revision did under one URL."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import unquote

from forgehand.failures import ForgehandError
from forgehand.vcs.subversion.central.files import Files
from forgehand.vcs.subversion.central.revision import Revision, Touched, revision
from forgehand.vcs.subversion.client import Credentials, Svn
from forgehand.vcs.subversion.log import read_log
from forgehand.vcs.subversion.source import SubversionSource
from forgehand.vcs.subversion.touched import touched_by

_NO_SUCH_REVISION = "E160006"
_URL = re.compile(
    r"(?:file://[^/]*/|(?:https?|svn|svn\+\w+)://(?:[^/:@-][^/:@]*@)?[\w\[][^/@]*(?:/|\Z))", re.I
)


@contextmanager
def subversion_change(
    url: str, number: int, credentials: Credentials | None, env: Mapping[str, str]
) -> Iterator[Revision]:
    """Nothing outside the URL is read. A revision that changed nothing inside it has no files."""
    if not _URL.match(url):
        message = "A Subversion URL starts with https://, http://, svn://, svn+ssh:// or file://, and holds no password."
        raise ForgehandError("invalid_config", message)
    if number < 1:
        raise ForgehandError("subversion_not_found", "The first revision that changes anything is r1.")
    svn = Svn(credentials, env)
    try:
        url, folder = _locate(svn, url, number)
        exists = True
    except ForgehandError as error:
        if error.category != "subversion_not_found" or _NO_SUCH_REVISION in error.message:
            raise
        (url, folder), exists = _locate(svn, url, number - 1), False
    old, new = SubversionSource(svn, url, number - 1), SubversionSource(svn, url, number)
    base, head, label = Files(old), Files(new), f"r{number} of ^{folder or '/'}"
    if not exists:
        yield revision(base, head, Touched(), label=f"{label}, which deletes it", number=number)
        return
    log = read_log(new, folder)
    touched, remarks = touched_by(log, base, head, old, new)
    yield revision(
        base,
        head,
        touched,
        label=", which ".join(filter(None, [label, remarks if log.actions else "changes nothing there"])),
        number=number,
        author=log.author,
        description=log.message,
    )


def _locate(svn: Svn, url: str, number: int) -> tuple[str, str]:
    """The URL as svn spells it, and its folder in the repository: empty for the root."""
    ((entry, _),) = svn.elements({"entry"}, "info", f"{url}@{number}")
    if entry.get("kind") != "dir":
        raise ForgehandError("invalid_config", f"{url} is a file. A Subversion URL must name a folder.")
    return entry.findtext("url", ""), unquote(entry.findtext("relative-url", "^/"))[1:].removesuffix("/")
