import asyncio
import subprocess
import sys
from threading import Event

import pytest

from forgehand.action import watchdog
from forgehand.action.environment import read_ci_event
from forgehand.action.journal import Entry, Journal
from forgehand.action.memory import MB, Gauge, own_use

V2 = {
    "proc/self/cgroup": "0::/pod/job\n",
    "sys/fs/cgroup/pod/job/memory.max": "max\n",
    "sys/fs/cgroup/pod/job/memory.current": 400 * MB,
    "sys/fs/cgroup/pod/job/memory.events": "oom 3\noom_kill 2\n",
    "sys/fs/cgroup/pod/memory.max": 500 * MB,
    "sys/fs/cgroup/pod/memory.current": 499 * MB,
    "sys/fs/cgroup/pod/memory.stat": f"anon 1\nshmem {9 * MB}\nactive_file {99 * MB}\ninactive_file {100 * MB}\n",
}
# A container sees the host's name for its group, and that group mounted as the top.
V1 = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/id\n4:memory:/docker/id\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 500 * MB,
    "sys/fs/cgroup/memory/memory.usage_in_bytes": 499 * MB,
    "sys/fs/cgroup/memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
    "sys/fs/cgroup/memory/memory.stat": f"total_active_file {99 * MB}\ntotal_inactive_file {100 * MB}\n",
}


def gauge_of(files, root):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(str(content))
    return Gauge(root)


@pytest.mark.parametrize("files", [V1, V2])
def test_a_container_full_of_cache_still_has_room(files, tmp_path):
    gauge = gauge_of(files, tmp_path)
    assert str(gauge.tightest()) == "300 MB of the 500 MB that the container allows"
    assert (gauge.tightest().left, gauge.kills()) == (150 * MB, 2)


@pytest.mark.parametrize("files", [{}, V1 | {"sys/fs/cgroup/memory/memory.limit_in_bytes": 2**63 - 4096}])
def test_without_a_containers_limit_the_machines_counts(files, tmp_path):
    assert gauge_of(files, tmp_path).tightest().scope == "the machine"


def test_child_processes_count():
    script = "import sys; held = b'x' * 300 * 2**20; print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        with_child = own_use()
    assert with_child - own_use() > 200 * MB


async def test_a_stalled_main_thread_is_logged_with_its_work_and_memory(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(watchdog, "STALL_SECONDS", 0.3)
    pipeline = {"GITLAB_CI": "1", "CI_SERVER_URL": "http://127.0.0.1", "CI_PROJECT_PATH": "a/b"}
    journal = Journal(read_ci_event(pipeline | {"RUNNER_TEMP": str(tmp_path)}))
    journal.begin(Entry(pid=1, process_started=0, kills=0))
    lines, logged = [], Event()
    dog = watchdog.Watchdog(journal, Gauge(), lambda line: (lines.append(line), logged.set()), "docs")
    dog.doing = "Reading the change"
    async with dog.watching():
        assert logged.wait(30)  # This blocks the event loop.
        await asyncio.sleep(0)
    assert "Current work: Reading the change. Memory: " in lines[0]
    assert "test_a_stalled_main_thread" in capfd.readouterr().err
    assert " MB of the " in journal.read().memory
