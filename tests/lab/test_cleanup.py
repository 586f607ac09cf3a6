"""Clean-up by identity, after an ordinary end, a cancel and SIGKILL."""

import asyncio
import subprocess
import time

import psutil
import pytest

from forgehand.home import Home
from forgehand.lab import cleanup
from forgehand.lab.reaping import reap
from forgehand.lab.records import Report
from tests.support.lab import TRUST

WITH_A_DAEMON = """
class Daemon(Counter):
    def start(self, url, folder, private):
        daemon = subprocess.Popen(["sleep", "120"], start_new_session=True)
        with open({pids!r}, "a") as file:
            print(daemon.pid, file=file)

quick = evaluation("echo ok", world=Daemon, name="quick")
slow = evaluation("touch started; sleep 120", world=Daemon, name="slow")
"""


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_the_slow_target(lab):
    wait_for(lambda: any(lab.home.glob("lab/*/scratch/1/lane-0/work/started")))


@pytest.fixture
def daemons(lab, tmp_path):
    """Gives the processes that the worlds have started outside their own process groups."""
    lab.write(WITH_A_DAEMON.format(pids=str(tmp_path / "pids")))
    return lambda: [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]


@pytest.fixture
def bystander():
    with subprocess.Popen(
        ["sleep", "120"], env={"PATH": "/bin:/usr/bin", cleanup.LABEL: "another"}
    ) as process:
        yield psutil.Process(process.pid)
        process.kill()


def test_the_next_command_reaps_what_sigkill_left(lab, cli, daemons, bystander):
    with cli.start("lab", "run", lab.root, TRUST) as run:
        wait_for_the_slow_target(lab)
        started, orphans = psutil.Process(run.pid).children(recursive=True), daemons()
        assert list(reap(Home.of(lab.env))) == []  # A live run is left alone.
        run.kill()
    wait_for(lambda: not any(is_alive(process) for process in started if process not in orphans))
    assert len(orphans) == 2
    assert all(map(is_alive, orphans))

    assert "Cleaned up after run" in cli("runs").err
    assert not any(map(is_alive, orphans))
    assert is_alive(bystander)
    assert not any((lab.home / "lab").iterdir())
    result = lab.store.find("last")
    quick, slow = Report.of(result).trials
    assert (result.exit_code, result.failure.category) == (3, "crashed")
    assert (quick.outcome, slow.outcome, slow.problem.phase) == ("pass", "inconclusive", "target")
    assert lab.store.transcript(result.id)[0]["output"] == "ok\n"


async def test_a_cancelled_run_keeps_its_trials_and_leaves_nothing(lab, daemons, bystander):
    running = asyncio.create_task(lab.run())
    await asyncio.to_thread(wait_for_the_slow_target, lab)
    started = daemons()
    running.cancel()
    report = await running
    assert (lab.result.exit_code, report.problem.category, report.problem.phase) == (3, "cancelled", "target")
    assert [trial.outcome for trial in report.trials] == ["pass", "inconclusive"]
    assert not any(map(is_alive, started))
    assert is_alive(bystander)
    assert not any((lab.home / "lab").iterdir())


async def test_what_cannot_be_removed_is_reported_and_tried_again(lab, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(cleanup, "remove", lambda folder: False)
        report = await lab.write("e = evaluation('echo ok')").run()
    assert (lab.result.exit_code, report.problem.phase, report.tally.passed) == (3, "clean-up", 1)
    assert report.leftovers == (f"folder {lab.home}/lab/{lab.result.id}/scratch",)
    assert list(reap(Home.of(lab.env))) == [f"Cleaned up after run {lab.result.id} of the lab."]
    assert lab.store.get(lab.result.id) == lab.result


def test_a_damaged_store_does_not_stop_the_reaping_command(lab):
    (lab.home / "lab/20260101-000000-000aaaaaa/scratch").mkdir(parents=True)
    (lab.home / "lab/notes").mkdir()
    lab.store.recent(1)
    for database in filter(lambda path: path.is_file(), lab.home.iterdir()):
        database.write_text("damaged" * 1000)
    (sentence,) = reap(Home.of(lab.env))
    assert "cannot be stored" in sentence
    assert (lab.home / "lab/notes").exists()
