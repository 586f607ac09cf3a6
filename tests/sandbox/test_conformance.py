"""What the back ends promise. `every` covers all of them, and `confined` all but the runner."""

import asyncio
import json
import socket
import sys
import uuid
from shlex import quote

import psutil
import pytest

from forgehand.sandbox import Outcome


def alive(mark):
    """Processes whose command line holds the mark."""
    return [p for p in psutil.process_iter(["cmdline"]) if mark in " ".join(p.info["cmdline"] or [])]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@pytest.fixture
def nap():
    """A long `sleep` that no other process shares."""
    return f"sleep 90.{uuid.uuid4().int % 10**12}"


async def test_a_command_gives_its_exit_code_and_both_streams(every):
    async with every.open() as box:
        outcome = await box.run("cat a.txt; echo two >&2; printf '\\xff'; [[ -n x ]] && exit 3", seconds=60)
        assert outcome == Outcome(3, "one\ntwo\n\ufffd")
        assert await box.run("cat; yes | head -1", seconds=60) == Outcome(0, "y\n")
        assert await box.run("kill -9 $$", seconds=60) == Outcome(137, "")
        assert await box.run("exit 124", seconds=60) == Outcome(124, "", timed_out=False)


async def test_files_last_between_commands_and_temporary_ones_go_with_the_sandbox(every):
    async with every.open() as box:
        every.write(every.tree / "new/b.txt", "from the host\n")
        script = (
            "echo 1 >> new/b.txt; rm a.txt; echo 2 > $TMPDIR/t; mkdir -p ~/d/e; echo 3 > ~/h; chmod 0 ~/d"
        )
        assert await box.run(script, seconds=60) == Outcome(0, "")
        assert (await box.run("cat $TMPDIR/t ~/h", seconds=60)).output == "2\n3\n"
    assert (every.tree / "new/b.txt").read_text() == "from the host\n1\n"
    assert every.git("status", "--short") == " D a.txt\n?? new/\n"
    assert not list((every.root / "temp").iterdir())


async def test_git_reads_and_cannot_be_changed(every):
    async with every.open() as box:
        outcome = await box.run(
            "echo two > a.txt; git status -s && git diff && git log --oneline", seconds=60
        )
        assert all(text in outcome.output for text in (" M a.txt", "+two", "First commit")), outcome
        for attempt in ("git add .", "touch .git/hooks/x", "echo >> .git/config", "mv .git x", "rm -rf .git"):
            assert (await box.run(attempt, seconds=60)).exit_code, attempt
    assert every.git("status", "--short") == " M a.txt\n"


async def test_a_linked_work_tree_reads_its_repository(every):
    main = every.tree
    every.git("worktree", "add", "-q", every.root / "linked")
    every.tree = every.root / "linked"
    async with every.open(readable=[main / ".git"]) as box:
        assert await box.run("git status -s; git log --format=%s", seconds=60) == Outcome(0, "First commit\n")
        for attempt in ("echo > .git", "rm -f .git", f"touch {quote(str(main))}/.git/x"):
            assert (await box.run(attempt, seconds=60)).exit_code, attempt


async def test_the_hosts_home_and_environment_are_out_of_sight(every):
    every.write(every.home / ".ssh/id_ed25519", "hidden-key")
    every.env |= {"GITHUB_TOKEN": "hidden-forge-token", "OTHER": "hidden-other", "NAMED": "named value"}
    look = f"env; cat {every.home}/.ssh/*"
    async with every.open(env=["NAMED", "UNSET"]) as box:
        output = (await box.run(f"({look}) 2>&1 | grep -aoE 'hidden-[a-z]+|^NAMED=.*'", seconds=60)).output
    assert set(output.splitlines()) == {"NAMED=named value"}


async def test_the_environment_of_another_process_cannot_be_read(every):
    other = await asyncio.create_subprocess_exec(
        "/bin/cat", stdin=asyncio.subprocess.PIPE, env={"A": "hidden"}
    )
    outcome = await every.run(f"cat /proc/{other.pid}/environ")
    await other.communicate(b"\n")
    assert outcome.exit_code and "hidden" not in outcome.output


async def test_variables_are_in_no_command_line(every, nap):
    every.env["NAMED"] = value = uuid.uuid4().hex
    async with every.open(env="NAMED") as box:
        running = asyncio.create_task(box.run(f"echo $NAMED > started; {nap}", seconds=60))
        await until((every.tree / "started").exists)
        assert alive(nap) and not alive(value)
        running.cancel()
        await asyncio.wait([running])


async def test_a_background_child_does_not_hold_the_command_up(every, nap):
    assert await every.run(f"{nap} & setsid {nap} >/dev/null 2>&1 & echo ok") == Outcome(0, "ok\n")
    assert not alive(nap)


@pytest.mark.parametrize("last", ["wait", "kill -STOP 0"], ids=["waiting", "stopped with its watcher"])
async def test_a_time_out_ends_the_whole_tree(every, nap, last):
    async with every.open() as box:
        outcome = await box.run(
            f"trap '' TERM HUP; echo begun; (setsid {nap} &); {nap} & {last}", seconds=1.5
        )
        assert not alive(nap)
    assert (outcome.exit_code, outcome.timed_out) == (124, True)
    assert outcome.output.startswith("begun\n") and "limits.command_seconds" in outcome.output


async def test_cancelling_at_any_moment_leaves_no_process(every, nap):
    async with every.open() as box:
        for delay in (0, 0.001, 0.002, 0.004, 0.008, 0.03, 0.3):
            running = asyncio.create_task(box.run(f"setsid {nap} & {nap}", seconds=60))
            await asyncio.sleep(delay)
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running
            assert not alive(nap)


HOLDER = """
import asyncio, json, pathlib, sys
from forgehand.config.sandbox import Sandbox
from forgehand.sandbox import open_sandbox
async def main(settings, env, tree, cache, command):
    async with open_sandbox(Sandbox(**settings), env, pathlib.Path(tree), cache=pathlib.Path(cache)) as box:
        await box.run(command, seconds=600)
asyncio.run(main(*json.loads(sys.argv[1])))
"""


async def test_killing_forgehand_leaves_no_process(every, nap):
    command = f"setsid {nap} & touch started; {nap}"
    arguments = [every.settings().model_dump(), every.env, str(every.tree), str(every.cache), command]
    holder = await asyncio.create_subprocess_exec(sys.executable, "-c", HOLDER, json.dumps(arguments))
    try:
        await until((every.tree / "started").exists)
    finally:
        holder.kill()
        await holder.wait()
    await until(lambda: not alive(nap))


async def test_long_output_keeps_its_ends(every):
    output = (await every.run("echo first; yes | head -c 20000000; echo last")).output
    assert output.startswith("first\n") and output.endswith("last\n")
    assert "[19,970,011 bytes left out]" in output and len(output) < 31_000


async def test_only_setup_reaches_the_cache(every):
    setup = 'mkdir -p "$PIP_CACHE_DIR"; cd "$PIP_CACHE_DIR"; echo clean >> entry; pwd; cat entry'
    for expected in (["clean"], ["clean", "clean"]):
        async with every.open(setup=setup) as box:
            [outcome] = await box.set_up(60)
            folder, *entries = outcome.output.splitlines()
            assert entries == expected
            for path in (folder, every.cache / "pip"):
                assert (await box.run(f"echo poison >> {path}/entry", seconds=60)).exit_code
    every.cache = every.root / "another-cache"
    async with every.open(setup=setup) as box:
        assert (await box.set_up(60))[0].output.count("clean") == 1


async def test_the_network_can_be_allowed(every, registry):
    if every.kind in ("docker", "podman") and not (every.programs / every.kind).exists():
        pytest.skip("a real container has a loopback of its own")
    assert await every.run(f": <>/dev/tcp/127.0.0.1/{registry.server_port}", network=True) == Outcome(0, "")


async def test_the_network_is_off_by_default(confined, registry):
    outcome = await confined.run(f": <>/dev/tcp/127.0.0.1/{registry.server_port}")
    assert outcome.exit_code and "refused" in outcome.output


async def test_nothing_else_can_be_written(confined):
    other = confined.write(confined.root / "other/file", "granted\n", 0o666).parent
    paths = f"/ /usr /usr/bin /etc {other} {other}/file /proc/sys/kernel/core_pattern"
    script = f"cat {other}/file; find {paths} -maxdepth 0 -writable; grep CapEff /proc/$$/status"
    assert (await confined.run(script, readable=[other])).output == f"granted\nCapEff:\t{0:016}\n"


async def test_the_hosts_files_sockets_and_processes_are_absent(confined):
    data = confined.write(confined.root / "data/runs.db", "")
    with socket.socket(socket.AF_UNIX) as engine:
        engine.bind(address := f"{confined.root}/engine.sock")
        script = f"ls -d {data} {address} {confined.cache}; grep -l pytes[t] /proc/[0-9]*/cmdline"
        assert (await confined.run(f"({script}) 2>/dev/null")).output == ""


async def test_credentials_in_git_settings_are_hidden(confined):
    confined.git("remote", "add", "origin", "https://user:hidden@forge.example/r.git")
    confined.git("config", "http.https://forge.example/.extraheader", "Authorization: hidden")
    confined.git("config", "url.https://hidden@forge.example/.insteadOf", "https://forge.example/")
    confined.git(
        "clone", "-q", "--bare", "-c", "http.extraheader=hidden", ".", other := confined.root / "other"
    )
    outcome = await confined.run(
        f"grep -r hidden .git {other}; git -C {other} log --format=%s", readable=[other]
    )
    assert outcome == Outcome(0, "First commit\n")
