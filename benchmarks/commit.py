"""A one-file commit in a tree of 50,000 files, against `git status` plus `git push`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.measure import print_table
from forgehand.config.schema import Settings
from forgehand.vcs.mirror import Remote
from forgehand.workspace import Workspace
from tests.support.repos import ISOLATED, Repo

FILES = 50_000
ROUNDS = 15
EDITED = "package0/module0/file0.py"


def seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def fill(bare):
    paths = (f"package{n % 50}/module{n % 1000}/file{n}.py" for n in range(FILES))
    files = "".join(f"M 100644 inline {path}\ndata <<END\n# {path}\nEND\n" for path in paths)
    script = f"commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 0\n{files}"
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", bare], check=True)
    subprocess.run(["git", "-C", bare, "fast-import", "--quiet"], input=script.encode(), check=True)


def by_git(clone, number):
    clone.write({EDITED: f"git = {number}\n"})
    status = seconds(clone.git, "status")
    clone.git("commit", "--message=Edit", EDITED)
    return status + seconds(clone.git, "push", "origin", "HEAD:by-git")


def by_forgehand(workspace, number, *, scan):
    settings = Settings.model_validate({"permissions": {"secret_scan": scan}})
    workspace.write(EDITED, f"forgehand = {number, scan}\n")
    return seconds(workspace.commit, "Edit", settings) + seconds(workspace.push, "main", workspace.pushed)


def main(folder):
    env = {"PATH": os.environ["PATH"], "FORGEHAND_HOME": str(folder / "home"), **ISOLATED}
    fill(bare := folder / "forge.git")
    cloning = seconds(subprocess.check_call, ["git", "clone", "--quiet", bare.as_uri(), folder / "clone"])
    started = time.perf_counter()
    with Workspace.create(folder / "run", Remote(bare.as_uri()), "main", env=env) as workspace:
        opening, clone = time.perf_counter() - started, Repo(folder / "clone")
        rounds = [
            (by_git(clone, n), by_forgehand(workspace, n, scan=False), by_forgehand(workspace, n, scan=True))
            for n in range(ROUNDS)
        ]
    git, unscanned, scanned = map(median, zip(*rounds, strict=True))
    rows = {
        "`git status` plus `git push`": git,
        "`commit` and `push`, without the scan": unscanned,
        "The same with the scan": scanned,
        "The first of those, which compiles the scanner's rules": rounds[0][2],
        "`git clone`": cloning,
        "Opening a workspace, with no mirror yet": opening,
    }
    print_table(["", "Seconds"], [(name, f"{value:.2f}") for name, value in rows.items()])
    print(f"Without the scan: {unscanned / git:.2f} times git's time.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
