import shutil

from forgehand.config.sandbox import Sandbox
from forgehand.sandbox import open_sandbox
from tests.support.programs import program


async def test_commands_read_git_and_their_edits_are_committed(bench):
    workspace = bench.open({"a": "1\n"})
    (programs := bench.folder / "programs").mkdir()
    (programs / "bwrap").symlink_to(shutil.which("bwrap") or program("bwrap", "bubblewrap"))
    settings = Sandbox(kind="bubblewrap", setup="echo x > installed")
    env = {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(bench.folder / "home")}

    async with open_sandbox(
        settings, env, workspace.path, readable=workspace.readable, cache=bench.folder / "cache"
    ) as box:
        await box.set_up(60)
        workspace.mark_baseline()
        shown = await box.run("echo 2 > a && git diff --name-only && git log --format=%s", seconds=60)
        staged = await box.run("git add a", seconds=60)

    assert (shown.output, "Read-only" in staged.output) == ("a\nWork\n", True)
    assert bench.land(workspace).paths == ["a"]
