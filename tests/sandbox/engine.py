"""A stand-in for the `docker` and `podman` commands, which records each call.

It takes only options that both engines document, and gives them their documented meaning with bubblewrap,
using the host's /usr as the image. Like a real container, the result does not die with its caller.
"""

import argparse
import csv
import json
import os
import signal
import sys
from pathlib import Path

import psutil

IMAGE = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives")


def parser():
    top = argparse.ArgumentParser()
    commands = top.add_subparsers(dest="verb", required=True)
    commands.add_parser("info").add_argument("--format", choices=["{{json .}}"])
    remove = commands.add_parser("rm")
    remove.add_argument("name")
    for flag in ("--force", "--volumes"):
        remove.add_argument(flag, action="store_true")
    run = commands.add_parser("run", allow_abbrev=False)
    for flag in ("--rm", "--interactive", "--read-only"):
        run.add_argument(flag, action="store_true")
    for option in (
        "name",
        "workdir",
        "user",
        "network",
        "entrypoint",
        "cap-drop",
        "pids-limit",
        "log-driver",
    ):
        run.add_argument(f"--{option}")
    for option in ("mount", "env", "security-opt"):
        run.add_argument(f"--{option}", action="append", default=[])
    run.add_argument("image")
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    return top


def run(bwrap, call):
    argv = [bwrap, "--unshare-all", "--as-pid-1", "--new-session", "--dev", "/dev", "--chdir", call.workdir]
    argv += ["--proc", "/proc", "--remount-ro", "/proc"]
    argv += [word for path in IMAGE for word in ("--ro-bind-try", path, path)]
    for fields in csv.reader(call.mount):
        mount = dict(field.partition("=")[::2] for field in fields)
        assert mount["type"] == "bind" and mount.keys() <= {"type", "source", "target", "readonly"}
        argv += ["--ro-bind" if "readonly" in mount else "--bind", mount["source"], mount["target"]]
    argv += [] if call.network == "none" else ["--share-net"]
    argv += ["--remount-ro", "/"] if call.read_only else []
    argv += ["--cap-drop", call.cap_drop] if call.cap_drop else []
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
    for name, given, value in (variable.partition("=") for variable in call.env):
        env[name] = value if given else os.environ[name]
    if not call.interactive:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(bwrap, [*argv, call.entrypoint, *call.arguments], env)


def main(bwrap, state, *arguments):
    state, call = Path(state), parser().parse_args(arguments)
    with (state / "calls").open("a") as calls:
        print(json.dumps(arguments), file=calls)
    if call.verb == "info":
        print((state / "info").read_text())
    elif call.verb == "rm":
        for process in psutil.Process(int((state / call.name).read_text())).children():
            process.kill()
    else:
        (state / call.name).write_text(str(os.getpid()))
        run(bwrap, call)


if __name__ == "__main__":
    main(*sys.argv[1:])
