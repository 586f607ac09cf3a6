"""Real processes, ended by real signals."""

import re
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import pytest

from forgehand.action.journal import Entry
from forgehand.action.post_step import diagnose
from tests.support.ci import on
from tests.support.model import Reply


@contextmanager
def waiting_for_the_model(ci, cli, job):
    asked, released, answer = Event(), Event(), ci.model.answer

    def hang(request):
        asked.set()
        released.wait()
        return Reply(status=0)

    ci.model.answer = hang
    with cli.start("action", env=job.env) as process:
        try:
            assert asked.wait(60)
            ci.model.answer = answer
            yield process
        finally:
            released.set()
            process.kill()


def ended_by(number, ci, cli, job):
    with waiting_for_the_model(ci, cli, job) as process:
        process.send_signal(number)
        process.communicate()
    return process.returncode


def notices(comments):
    return [comment.body for comment in comments if "forgehand:notice" in comment.body]


def state(body):
    return re.search(r"<!-- forgehand:state.*", body)[0]


@on("gitea", "gitlab")
async def test_after_a_kill_the_comment_is_rewritten_and_the_actor_is_told_once(ci, cli, tmp_path):
    pull, stage = ci.faulty_pull(), ci.stage
    await ci.opened(pull).run()
    carried = state(ci.tracking(pull))
    stage.push("change", {"more.py": "x = 1\n"})
    job = ci.pushed(pull)
    assert ended_by(signal.SIGKILL, ci, cli, job) == -signal.SIGKILL
    assert "forgehand is working" in ci.tracking(pull)
    [journal] = tmp_path.rglob("forgehand-job-*")
    shutil.copytree(journal, tmp_path / "copy")

    ran = cli("action", "--post-step", env=job.env)
    assert (ran.code, "Last work: Reviewing" in ran.err) == (0, True), ran.err
    assert "killed before it could report" in ci.tracking(pull)
    assert state(ci.tracking(pull)) == carried
    [notice] = notices(stage.comments(pull))
    assert "@owner forgehand could not finish" in notice

    before = stage.comments(pull)
    assert await job.post_step() is None
    shutil.copytree(tmp_path / "copy", journal)  # As if the post-step had died just before its end.
    assert await job.post_step()
    assert stage.comments(pull) == before


@on("gitea", "github")
async def test_a_hard_crash_leaves_a_report_and_is_answered_in_its_thread(ci, cli, tmp_path):
    pull, stage = ci.faulty_pull(), ci.stage
    await ci.opened(pull).run()
    job = ci.replied(pull, stage.inline_comments(pull)[0].id, "/forgehand review Look again")
    assert ended_by(signal.SIGSEGV, ci, cli, job) == -signal.SIGSEGV
    report = "".join(map(Path.read_text, tmp_path.glob("job-*/forgehand-job-*/*")))
    assert "most recent call first" in report
    assert job.env["GITHUB_TOKEN"] not in report
    assert job.env["OPENAI_API_KEY"] not in report

    await job.post_step()
    text, _, details = ci.tracking(pull).partition("<details>")
    assert "Segmentation fault" in text
    assert "most recent call first" in details
    last = stage.inline_comments(pull)[-1]
    assert (last.path, last.line, "@owner" in last.body) == ("stats.py", 3, True)
    assert notices(stage.comments(pull)) == []


async def test_a_later_runs_comment_is_left_alone(ci, cli):
    pull = ci.faulty_pull()
    job = ci.opened(pull)
    ended_by(signal.SIGKILL, ci, cli, job)
    await ci.opened(pull).run()
    later = ci.tracking(pull)
    await job.post_step()
    assert (ci.tracking(pull), "Please address" in later) == (later, True)


async def test_a_cancelled_run_says_so_itself_and_the_post_step_tells_the_actor(ci, cli):
    pull = ci.faulty_pull()
    job = ci.opened(pull)
    assert ended_by(signal.SIGINT, ci, cli, job) == 3
    assert "The run was cancelled" in ci.tracking(pull)
    await job.post_step()
    [notice] = notices(ci.stage.comments(pull))
    assert "@owner forgehand could not finish. The run was cancelled" in notice


async def test_a_run_that_outlives_its_step_is_ended_first(ci, cli):
    pull = ci.faulty_pull()
    job = ci.opened(pull)
    with waiting_for_the_model(ci, cli, job) as process:
        assert (await job.post_step()).category == "cancelled"
        assert process.wait(10) == 3
    assert "The run was cancelled" in ci.tracking(pull)


def test_the_watchdog_ends_a_run_at_its_memory_limit(ci, cli):
    pull = ci.faulty_pull()
    ci.model.latency = lambda request, reply: 30
    job = ci.opened(pull)
    # Between what the command needs to start, and what it holds once the model's library is loaded.
    ran = cli("action", "--json", env=job.env | {"FORGEHAND_SETTINGS": "action: {max_memory_mb: 80}"})
    assert (ran.code, ran.json["failure"]["category"]) == (3, "out_of_memory")
    assert re.search(r"ran out of memory.*of the 80 MB that `action.max_memory_mb`", ci.tracking(pull), re.S)


async def test_a_kill_for_memory_is_reported_as_such(ci, cli, monkeypatch):
    pull = ci.faulty_pull()
    job = ci.opened(pull)
    ended_by(signal.SIGKILL, ci, cli, job)
    monkeypatch.setattr("forgehand.action.memory.Gauge.kills", lambda gauge: 10**9)
    await job.post_step()
    assert "The run ran out of memory" in ci.tracking(pull)


@pytest.mark.parametrize(
    ("stack", "kills", "cancelled", "category"),
    [
        ("", 2, False, "crashed"),
        ("", 2, True, "cancelled"),
        ("", 3, True, "out_of_memory"),
        ("Fatal Python error: Bus error", 3, False, "crashed"),
    ],
)
def test_the_most_direct_evidence_names_the_cause(stack, kills, cancelled, category):
    entry = Entry(pid=1, process_started=0, kills=2)
    assert diagnose(entry, stack, kills, cancelled=cancelled).category == category
