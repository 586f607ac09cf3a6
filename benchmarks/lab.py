"""The lab beside Inspect AI: trivial trials in the same bubblewrap sandbox, runs interleaved, with no network.

Overhead is what a harness takes beyond running the same sandboxes with no harness at all.
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.measure import BIN, installed, measure, print_table
from forgehand.config.sandbox import Sandbox
from forgehand.lab.scaffold import write_evaluation
from forgehand.sandbox.backend import Job, Places
from forgehand.sandbox.choice import choose

PEER = "inspect-ai==0.3.299"
JOBS = 4
OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
BARE = "No harness"
LAB = """
from forgehand.lab.api import *

def says_ok(trial):
    return Check(expected="ok\\n", observed=trial.output.text, explanation="It should.", evidence=[trial.output])

scenario = Scenario("echo", "Say ok.", lambda random: World(), [says_ok], covers=["says"])
coverage = Coverage(behaviours={"says": "It says ok."})
trivial = Evaluation("trivial", target=Target("echo ok"), gateway=None, coverage=coverage, scenarios=[scenario])
"""
INSPECT = """
import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

ARGV = json.loads(Path(__file__).with_name("argv.json").read_text())

async def echo(state, generate):
    state.output.completion = (await sandbox().exec(ARGV)).stdout
    return state

@solver
def in_bubblewrap():
    return echo

@task
def trivial(trials):
    samples = [Sample("Say ok.", target="ok") for _ in range(trials)]
    return Task(samples, solver=in_bubblewrap(), scorer=match(), sandbox="local")
"""


def sandbox_command(scratch, env):
    """The lab's own mounts and namespaces around the current folder, without its watcher process."""
    places = Places(scratch / "work", (), scratch / "cache", scratch)
    for folder in (places.work_tree, places.temp):
        folder.mkdir()
    job = Job("echo ok", {})
    argv = choose(Sandbox(kind="bubblewrap"), env)[1](places).launch(job).argv[: -len(job.argv)]
    own = (str(places.work_tree), str(places.temp))
    sources = [
        "." if word in own and before == "--bind" else word
        for before, word in zip(["", *argv], argv, strict=False)
    ]
    return [*sources, "bash", "-c", job.command]


def contenders(scratch, env, trials):
    """Each one's command, and whether its output shows that every trial passed."""
    agent, argv = scratch / "agent", sandbox_command(scratch, env)
    agent.mkdir()
    write_evaluation(agent)
    (agent / "forgehand-lab/evaluations.py").write_text(LAB)
    (scratch / "argv.json").write_text(json.dumps(argv))
    (scratch / "trivial.py").write_text(INSPECT)
    inspect = [installed("inspect-ai", PEER) / "bin/inspect", "eval", "trivial.py", "-T", f"trials={trials}"]
    limits = [f"--max-{name}={JOBS}" for name in ("samples", "subprocesses")]
    lab = [
        BIN / "forgehand",
        "lab",
        "run",
        agent,
        "--trust-evaluation-code",
        f"--trials={trials}",
        f"--jobs={JOBS}",
    ]
    bare = ["sh", "-c", f'cd work; seq {trials} | xargs -P {JOBS} -I NUMBER "$@"', "sh", *argv]
    return {
        BARE: (bare, lambda output: output.count("ok\n") == trials),
        "forgehand lab": (lab, lambda output: f"Trials: {trials:,} passed" in output),
        "Inspect AI": (
            [*inspect, "--model=none", "--display=plain", *limits],
            lambda output: " 1.000" in output,
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        env = {
            "PATH": os.defpath,
            "HOME": f"{folder}/user",
            "FORGEHAND_HOME": f"{folder}/home",
            "DO_NOT_TRACK": "1",
        }
        commands = contenders(scratch, env, options.trials)
        samples = {name: [] for name in commands}
        for _ in range(options.runs + 1):
            for name, (command, all_passed) in commands.items():
                samples[name].append(done := measure([*OFFLINE, *command], env, scratch))
                if done.code or not all_passed(done.output):
                    raise SystemExit(f"{name} did not pass every trial:\n{done.output[-3000:]}")
    # The first round warms the caches.
    medians = {
        name: [
            statistics.median(getattr(one, field) for one in runs[1:])
            for field in ("wall", "cpu", "megabytes")
        ]
        for name, runs in samples.items()
    }
    bare_wall, bare_cpu, _ = medians[BARE]
    rows = [
        (name, *(f"{s:.2f}" for s in (wall, wall - bare_wall, cpu, cpu - bare_cpu)), f"{megabytes:.0f}")
        for name, (wall, cpu, megabytes) in medians.items()
    ]
    print_table(("", "Wall s", "Overhead s", "CPU s", "CPU overhead s", "Peak MiB"), rows)


if __name__ == "__main__":
    main()
