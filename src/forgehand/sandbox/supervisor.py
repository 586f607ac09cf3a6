"""A script: run a command as another user, then end all that it started. Arguments: UID GID FOLDER ARGV...

It stays root, out of the command's reach, and stops the command when its own standard input closes.
It starts once for every command, so it imports little.
"""

import ctypes
import os
import select
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38


def _start(uid: int, gid: int, folder: str, argv: list[str]) -> int:
    if child := os.fork():
        return child
    try:
        os.setsid()
        os.setgroups([])
        os.setgid(gid)
        os.setuid(uid)
        os.chdir(folder)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(argv[0], argv)
    except OSError as error:
        print(error, flush=True)
        os._exit(126)


def _wait(command: int, woken: int) -> int:
    """Reap orphans until the command ends or standard input closes."""
    while 0 not in select.select([0, woken], [], [])[0]:
        os.read(woken, 4096)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return 128 + signal.SIGKILL


def _kill_children() -> None:
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            os.waitid(os.P_PID, int(name), os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            continue
        os.kill(int(name), signal.SIGKILL)


def _end_descendants() -> None:
    """Each child that dies leaves its own children to this process, until there are none."""
    try:
        while True:
            _kill_children()
            os.wait()
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    except ChildProcessError:
        return


def main(uid: str, gid: str, folder: str, *argv: str) -> int:
    for option in (_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS):
        if ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (1, 0, 0, 0))):
            sys.exit(f"prctl({option}) was refused")
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    try:
        return _wait(_start(int(uid), int(gid), folder, list(argv)), woken)
    finally:
        _end_descendants()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
