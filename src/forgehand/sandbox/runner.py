"""Run commands as another user, where nothing stronger is allowed. Only file permissions confine them."""

import os
import re
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from forgehand.config.sandbox import Sandbox
from forgehand.failures import ForgehandError
from forgehand.sandbox import toolchains
from forgehand.sandbox.backend import Backend, Job, Launch, Places
from forgehand.sandbox.mounts import METADATA, git_configs
from forgehand.sandbox.process import kill_children

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_CREDENTIAL = re.compile(rb"extraheader|password|https?://[^/\s]+@", re.IGNORECASE)


def problem(settings: Sandbox) -> str | None:
    if not settings.network:
        return "it cannot turn the network off, so it needs `sandbox.network: true`"
    if sys.platform != "linux" or os.geteuid():
        return "it needs forgehand to run as root on Linux, in order to switch user"
    if not all(_ids(settings.user)):
        return f"`sandbox.user` must be an unprivileged account that exists, which {settings.user!r} is not"
    return None


class Runner(Backend):
    def __init__(self, user: str, env: Mapping[str, str], places: Places) -> None:
        _refuse_readable_credentials(places)
        self.temp, self.cache = places.temp, places.cache
        self.variables = toolchains.variables(env)
        self._tree, self._before = places.work_tree, places.work_tree.stat()
        self._uid, self._gid = _ids(user)
        places.scratch.chmod(0o711)
        os.chown(self.temp, self._uid, self._gid)
        # In a sticky folder that it does not own, the user cannot rename or remove .git.
        os.chown(self._tree, -1, self._gid)
        self._tree.chmod(self._before.st_mode | stat.S_ISVTX | stat.S_IRWXG)

    def launch(self, job: Job) -> Launch:
        if not job.writable:
            raise ForgehandError("no_sandbox", "`runner` cannot make the work tree read-only for a command.")
        # forgehand may have written files since the last command.
        _hand_over(self._tree, self._uid, self._gid)
        _hand_over(self.temp, self._uid, self._gid)
        if job.cached:
            _hand_over(self.cache, self._uid, self._gid)
            os.chown(self.cache, self._uid, self._gid)
        else:
            self._lock_cache()
        supervisor = [sys.executable, "-I", "-S", str(_SUPERVISOR), str(self._uid), str(self._gid)]
        return Launch([*supervisor, str(self._tree), *job.argv], job.env, kill_children)

    def close(self) -> None:
        self._lock_cache()
        _hand_over(self._tree, self._before.st_uid, self._before.st_gid, giver=self._uid)
        os.chown(self._tree, -1, self._before.st_gid)
        self._tree.chmod(self._before.st_mode)

    def _lock_cache(self) -> None:
        os.chown(self.cache, 0, 0)
        self.cache.chmod(0o700)


def _ids(user: str) -> tuple[int, int]:
    """An account's user and group, or root's if there is no such account."""
    import pwd

    try:
        account = pwd.getpwnam(user)
    except KeyError:
        return 0, 0
    return account.pw_uid, account.pw_gid


def _hand_over(top: Path, uid: int, gid: int, *, giver: int | None = None) -> None:
    """Change the owner of what is in a folder, or only of what `giver` owns there."""
    for folder, folders, names, handle in os.fwalk(top):
        if folder == str(top):
            folders[:] = [name for name in folders if name not in METADATA]
            names[:] = [name for name in names if name not in METADATA]
        for name in (*folders, *names):
            with suppress(FileNotFoundError):
                status = os.lstat(name, dir_fd=handle)
                # A file with another name may be one from outside the folder.
                shared = status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode)
                if status.st_uid == giver or (giver is None and status.st_uid != uid and not shared):
                    os.chown(name, uid, gid, dir_fd=handle, follow_symlinks=False)


def _refuse_readable_credentials(places: Places) -> None:
    for config in git_configs(places):
        if _CREDENTIAL.search(config.read_bytes()):
            raise ForgehandError(
                "no_sandbox",
                f"{config} holds a credential, which `runner` cannot hide from commands.",
                next_step="Remove it. With actions/checkout, set `persist-credentials: false`.",
            )
