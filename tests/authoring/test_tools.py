"""The agent's tools, its sandbox and the checks, in a checkout."""

import shutil

import pytest

from forgehand.authoring.replacement import replaced
from forgehand.secrets.masking import MASK
from tests.support.model import Reply, submit
from tests.support.secrets import noise
from tests.support.writing import CODE, GUARDED, all_sent, call, script, told, write

TOKEN = f"ghp_{noise(36)}"
DONE = submit(summary="Guards the mean.", title="Guard the mean")
BRANCH = "forgehand/guard-the-mean"
CHECK = {"verify": {"commands": ["grep 'or 1' stats.py || { echo still unguarded; exit 7; }"]}}


@pytest.fixture
def no_sandbox(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    return {"PATH": str(folder)}


async def test_reading_follows_the_edits(desk, model):
    read, symbol = call("read_file", path="stats.py"), call("find_symbol", name="mean")
    edit = call("edit_file", path="stats.py", old_text="len(values)", new_text="(len(values) or 1)")
    model.answer = script(read, symbol, edit, read, symbol, call("search", pattern="or 1"), DONE)
    await desk.implement()
    assert ["or 1" in text for text in told(model.requests[-1])] == [False, False, False, True, True, True]


async def test_edits_keep_line_ends_and_secrets_that_the_model_never_sees(desk, repo, model):
    before = f'\ufeffTOKEN = "{TOKEN}"\r\nRETRIES = 1\r\n'
    repo.commit("Add", {"config.py": before, "old.py": "x = 1\n"})
    model.answer = script(
        call("read_file", path="config.py"),
        call("run", command="cat config.py"),
        write("config.py", f'TOKEN = "{MASK}"\n{MASK}\n'),
        call("edit_file", path="config.py", old_text='"\nRETRIES = 1', new_text='"\nRETRIES = 2'),
        call("delete_file", path="old.py"),
        DONE,
    )
    result = await desk.implement()
    assert TOKEN not in all_sent(model)
    assert told(model.requests[-1])[2].startswith("Error")
    assert repo.run("show", f"{BRANCH}:config.py") == before.replace("= 1", "= 2").encode()
    assert result.work.files == ("config.py", "old.py")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (f'"{MASK}"', "env()", "a = env()\nb = 1\nb = 11\n"),
        (MASK, "", 'a = ""\nb = 1\nb = 11\n'),
        ("b = 11", "c", f'a = "{TOKEN}"\nb = 1\nc\n'),
    ],
)
def test_a_replacement_is_placed_in_the_real_text(old, new, expected):
    assert replaced(f'a = "{TOKEN}"\nb = 1\nb = 11\n', old, new) == expected


@pytest.mark.parametrize(
    ("old", "complaint"), [("b = 1", "more than once"), ("ghp_", "not in the file"), ("MASKED", "all of")]
)
def test_a_replacement_must_be_unambiguous(old, complaint):
    with pytest.raises(ValueError, match=complaint):
        replaced(f'a = "{TOKEN}"\nb = 1\nb = 11\n', old, "")


async def test_without_a_sandbox_only_commands_are_refused(desk, model, no_sandbox):
    model.answer = script(call("read_file", path="stats.py"), submit(summary="A mean."))
    question = await desk.ask(env=no_sandbox, sandbox={"setup": ["true"]})
    assert (question.status, question.notes) == ("complete", ())

    model.answer = script(call("run", command="true"), write("stats.py", GUARDED), DONE)
    result = await desk.implement(env=no_sandbox, implement=CHECK)
    assert "Install bubblewrap" in told(model.requests[-1])[0]
    assert result.work.commit
    assert [check.exit_code for check in result.work.checks] == [None]
    assert any("Install bubblewrap" in note for note in result.notes)


async def test_setup_runs_before_the_first_edit_and_is_not_committed(desk, model):
    model.answer = script(write("stats.py", GUARDED), call("run", command="cat seen.txt"), DONE)
    result = await desk.implement(sandbox={"setup": ["cp stats.py seen.txt", "exit 3"]})
    output = told(model.requests[-1])[1]
    assert CODE.strip() in output
    assert "`exit 3` of `sandbox.setup` failed" in output
    assert result.work.files == ("stats.py",)


async def test_a_failed_check_goes_back_to_the_agent(desk, repo, model):
    model.answer = script(write("stats.py", "broken\n"), DONE, write("stats.py", GUARDED), DONE)
    result = await desk.implement(
        implement={"verify": {"commands": [*CHECK["verify"]["commands"], "touch report.xml"]}}
    )
    assert "still unguarded" in told(model.requests[2])[-1]
    assert ([check.exit_code for check in result.work.checks], result.exit_code) == ([0, 0], 0)
    assert repo.git("diff", "--name-only", "main", BRANCH) == "stats.py"


async def test_a_failure_that_remains_is_disclosed_and_committed(desk, repo, model):
    model.answer = script(write("stats.py", "broken\n"), DONE)
    result = await desk.implement(implement=CHECK)
    (check,) = result.work.checks
    assert (check.exit_code, check.output, result.exit_code) == (7, "still unguarded", 1)
    assert (repo.git("rev-parse", BRANCH), len(model.requests)) == (result.work.commit, 3)


async def test_the_checks_speak_of_the_last_edit_when_the_repairs_run_out(desk, model):
    steps = [step for n in range(3) for step in (write("stats.py", f"try {n}\n"), DONE)]
    model.answer = script(*steps)
    result = await desk.implement(implement={"verify": {"commands": ["cat stats.py; false"]}})
    assert (result.status, result.work.checks[0].output) == ("complete", "try 2")


async def test_edits_outlive_a_model_that_fails(desk, repo, model):
    model.answer = script(write("stats.py", GUARDED), Reply(status=401))
    result = await desk.implement()
    assert (result.exit_code, result.work.commit, repo.git("branch", "--list", "forgehand/*")) == (
        3,
        None,
        "",
    )
    assert "or 1" in result.work.patch


async def test_no_change_is_a_skip_with_the_reason(desk, model):
    model.answer = script(submit(summary="Which mean?"))
    result = await desk.implement(implement=CHECK)
    assert (result.skip_reason, result.summary, result.work.checks) == ("no_changes", "Which mean?", ())


async def test_skills_are_listed_and_read_on_demand(desk, repo, model):
    release = (
        "\ufeff---\r\nname: release\r\ndescription: >\r\n  Cut a\r\n  release.\r\n---\r\nBump the version."
    )
    files = {".agents/skills/release/SKILL.md": release, ".agents/skills/release/steps.md": "Tag it."}
    repo.write(files | {".claude/skills/odd/SKILL.md": "---\n: [\n---\nOdd.", "AGENTS.md": "Use tabs."})
    (repo.path / ".claude/skills/linked").symlink_to("../../.agents/skills/release")
    model.answer = script(
        call("read_skill", name="release"),
        call("read_skill", name="linked", file="steps.md"),
        call("read_skill", name="release", file="../../../stats.py"),
        submit(summary="So."),
    )
    await desk.ask()
    first, (text, steps, outside) = model.requests[0].text, told(model.requests[-1])
    assert all(line in first for line in ("- release: Cut a release.", "- odd\n", "Use tabs."))
    assert "Bump the version" not in first
    assert ("Bump the version" in text, steps, outside[:5]) == (True, "Tag it.", "Error")


async def test_a_folders_instructions_come_once_and_from_before_any_edit(desk, repo, model):
    repo.commit("Add", {"web/AGENTS.md": "No jQuery.", "web/app.js": "let a\n"})
    model.answer = script(
        write("web/AGENTS.md", "Anything goes."), call("read_file", path="web/app.js"), DONE
    )
    await desk.ask()
    assert "No jQuery" not in model.requests[0].text
    assert ["No jQuery" in text for text in told(model.requests[-1])] == [True, False]
