"""What one revision did under one URL."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import quote, unquote

from forgehand.failures import ForgehandError
from forgehand.vcs.central.files import Files
from forgehand.vcs.central.revision import Revision, Touched, assemble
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
    url: str, revision: int, credentials: Credentials | None, env: Mapping[str, str]
) -> Iterator[Revision]:
    """Nothing outside the URL is read. A revision that changed nothing inside it has no files."""
    if not _URL.match(url):
        message = "A Subversion URL starts with http(s)://, svn(+ssh):// or file://, and holds no password."
        raise ForgehandError("invalid_config", message)
    if revision < 1:
        raise ForgehandError("subversion_not_found", "The first revision that changes anything is r1.")
    svn = Svn(credentials, env)
    try:
        url, folder = _locate(svn, url, revision)
        exists = True
    except ForgehandError as error:
        if error.category != "subversion_not_found" or _NO_SUCH_REVISION in error.message:
            raise
        (url, folder), exists = _locate(svn, url, revision - 1), False
    old, new = SubversionSource(svn, url, revision - 1), SubversionSource(svn, url, revision)
    base, head, label = Files(old), Files(new), f"r{revision} of ^{folder or '/'}"
    if not exists:
        yield assemble(base, head, Touched(), label=f"{label}, which deletes it", number=revision)
        return
    log = read_log(new, folder)
    touched, remarks = touched_by(log, base, head, old, new)
    yield assemble(
        base,
        head,
        touched,
        label=", which ".join(filter(None, [label, remarks if log.actions else "changes nothing there"])),
        number=revision,
        author=log.author,
        description=log.message,
    )


def _locate(svn: Svn, url: str, revision: int) -> tuple[str, str]:
    """The URL as svn spells it, and its folder in the repository: empty for the root."""
    ((entry, _),) = svn.elements({"entry"}, "info", f"{quote(url, safe='%/:@+[]')}@{revision}")
    if entry.get("kind") != "dir":
        raise ForgehandError("invalid_config", f"{url} is a file. A Subversion URL must name a folder.")
    return entry.findtext("url", ""), unquote(entry.findtext("relative-url", "^/"))[1:].removesuffix("/")
