"""What the target and the evaluation's code can reach, of files and servers that these tests set up."""

import shlex
import shutil
import subprocess
import sys

import pytest

from forgehand.failures import ForgehandError
from tests.support.lab import KEY, ROOT
from tests.support.model import Reply

GATEWAY = 'gateway=Gateway("openai/gpt-4.1")'


async def test_the_target_sees_neither_the_evaluation_nor_the_key_nor_the_host(lab, model):
    model.answer = lambda request: Reply("hello")
    lab.using(model).write(
        f"""
        def no_key_here(trial):
            return Check(expected=None, observed=os.environ.get("OPENAI_API_KEY"), explanation="", evidence=[])

        sees = says("['.gitignore', 'agent.py'] [] ['work'] False dropped hello")
        e = evaluation(AGENT, sees, no_key_here, trials=2, {GATEWAY})
        """,
        f"""
        agent = os.environ["AGENT"]
        hidden = ["{lab.folder}", "{lab.root}/.git", "{lab.home}/cache", agent + "/../../../trials.jsonl"]
        lanes = [name for name in os.listdir("../..") if name.startswith("lane")]
        assert len(lanes) == 1 and not os.access(agent, os.W_OK)
        print(sorted(os.listdir(agent)), list(filter(os.path.exists, hidden)), os.listdir(".."), end=" ")
        print("sk-real" in str(os.environ), post("{model.url}/chat/completions", {{}}), ask("hi"))
        """,
    )
    files = {
        ".env": "A=1",
        ".gitignore": "*.log",
        "a.log": "",
        "base.json": '{\n  "schema": "forgehand.run.v1"',
    }
    for name, text in files.items():
        (lab.root / name).write_text(text)
    subprocess.run(["git", "init", "-q", lab.root], check=True)  # noqa: ASYNC221
    report = await lab.run(jobs=2)
    assert report.outcome == "pass", report.trials
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {KEY}"}
    assert KEY not in lab.result.model_dump_json() + str(lab.raw)


async def test_a_key_among_the_agents_files_is_refused(lab, model):
    lab.using(model).write(f"e = evaluation('echo ok', {GATEWAY})")
    (lab.root / "settings.ini").write_text(f"key={KEY}")
    with pytest.raises(ForgehandError, match=r"settings\.ini holds the provider's key"):
        await lab.run()


async def test_a_sandbox_that_would_show_the_verifiers_runs_no_trial(lab):
    report = await lab.write("e = evaluation('echo ok')").run({"sandbox": {"readable": [str(lab.root)]}})
    assert (report.problem.phase, report.problem.category, report.trials) == (
        "set-up",
        "evaluation_exposed",
        (),
    )


async def test_the_settings_cannot_give_the_target_the_network(lab, model):
    lab.write("e = evaluation(AGENT, says('dropped'))", f"print(post('{model.url}/chat/completions', {{}}))")
    assert (await lab.run({"sandbox": {"network": True}})).outcome == "pass"
    with pytest.raises(ForgehandError, match="cannot hide"):
        await lab.run({"sandbox": {"kind": "runner", "network": True}})


async def test_a_verifier_reads_the_targets_files_but_follows_no_link_out(lab):
    lab.write(
        """
        def files(trial):
            found = [file and file.text for file in map(trial.file, ["own", "out", "pipe", "loop", "absent"])]
            return Check(expected=["ok\\n", None, None, None, None], observed=found, explanation="", evidence=[])

        e = evaluation(f"echo ok > own; ln -s {__file__} out; mkfifo pipe; ln -s loop loop", files)
        """
    )
    assert (await lab.run()).outcome == "pass"


async def test_an_image_runs_under_an_engine_and_still_reaches_its_world(lab, tmp_path):
    engine = tmp_path / "engine"
    engine.mkdir()
    (engine / "info").write_text("{}")
    stand_in = [sys.executable, str(ROOT / "tests/sandbox/engine.py"), shutil.which("bwrap"), str(engine)]
    (engine / "docker").write_text(f'#!/bin/sh\nexec {shlex.join(stand_in)} "$@"\n')
    (engine / "docker").chmod(0o755)
    lab.env["PATH"] = f"{engine}:{lab.env['PATH']}"
    lab.write(
        "e = evaluation(AGENT, says('2'), trials=2, target={'image': 'agent:1'})",
        "print(use('add', amount=2))",
    )
    report = await lab.run({"sandbox": {"kind": "docker"}}, jobs=1)
    assert (report.outcome, report.evaluations[0].sandbox) == ("pass", "docker"), report.problem
    assert '"agent:1"' in (engine / "calls").read_text()
