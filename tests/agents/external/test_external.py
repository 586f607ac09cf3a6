"""What holds for any agent, tried on a small one."""

import asyncio
import json
import subprocess
import sys
import uuid

import psutil
import pytest

from forgehand.config.layers import Layer, combine
from forgehand.config.schema import Settings
from tests.support.model import Reply, in_order, submit
from tests.support.reviews import AFTER, claim

READ = Reply(tool="read_file", arguments={"path": "stats.py"})
REPORT = Reply(tool="report_problem", arguments=claim())
FOUND = submit(summary="Mean.", findings=[claim()])


def titles(result):
    return [finding.title for finding in result.findings]


@pytest.mark.parametrize("kind", ["command", "acp"])
async def test_submit_ends_a_review_with_no_further_call(review_on, small, model, kind):
    model.answer = in_order(READ, FOUND)
    result = await review_on(small | {"kind": kind, "command": f"{small['command']} {kind}"})
    assert (result.status, titles(result)) == ("complete", ["Division by zero"])
    assert result.usage.model_calls == len(model.requests) == 2


async def test_a_problem_reported_beside_submit_is_kept(review_on, small, model):
    model.answer = in_order(
        Reply(tool="submit", arguments={"findings": []}, more_calls=[("report_problem", claim())])
    )
    assert titles(await review_on(small)) == ["Division by zero"]


@pytest.mark.parametrize("reason", ["lgtm", "no_reviewable_code"])
async def test_skip_gives_its_reason(review_on, small, model, reason):
    model.answer = in_order(Reply(tool="skip", arguments={"reason": reason}))
    assert (await review_on(small)).skip_reason == reason


async def test_neither_skip_nor_kind_words_hide_a_reported_problem(review_on, small, model):
    skip, empty = Reply(tool="skip", arguments={"reason": "lgtm"}), submit(findings=[])
    model.answer = in_order(REPORT, skip, Reply("LGTM"), empty)
    assert (await review_on(small)).verdict == "request_changes"


async def test_prose_goes_back_to_the_agent_once_and_then_to_a_direct_call(review_on, small, model):
    model.answer = lambda request: (
        FOUND if list(request.tools) == ["submit"] else Reply("Line 3 divides by zero.")
    )
    result = await review_on(small)
    assert (result.status, titles(result)) == ("complete", ["Division by zero"])
    assert ["Line 3 divides by zero." in request.text for request in model.requests] == [False, True, True]
    assert "a direct call to the model" in result.notes[0]


async def test_a_model_that_only_writes_prose_gives_no_verdict(review_on, small, model):
    model.answer = in_order(Reply("Line 3 divides by zero."), Reply("LGTM"))
    result = await review_on(small)
    assert (result.failure.category, result.verdict, len(model.requests)) == ("unusable_output", None, 5)


async def test_broken_submissions_are_bounded(review_on, small, model):
    model.answer = in_order(submit(findings="none"))
    assert (await review_on(small)).failure.category == "unusable_output"
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("agent", "category", "words"),
    [
        ({"command": """echo '{"summary": "LGTM", "findings": []}'"""}, "agent_failed", "without an answer"),
        ({"command": "echo LGTM; echo broken >&2; exit 4"}, "agent_failed", "exit code 4. broken"),
        ({"kind": "acp", "command": "echo broken >&2; exit 4"}, "agent_failed", "exit code 4. broken"),
        ({"kind": "acp", "command": "absent-agent"}, "agent_missing", "absent-agent"),
        ({"kind": "kilo"}, "agent_missing", "npm install --global @kilocode/cli"),
        ({"kind": "acp"}, "invalid_config", "needs `agent.command`"),
    ],
)
async def test_what_an_agent_prints_is_never_a_review(review_on, model, agent, category, words):
    result = await review_on({"kind": "command"} | agent)
    assert (result.failure.category, result.verdict, result.exit_code) == (category, None, 3)
    assert words in f"{result.failure.message} {result.failure.next_step}"
    assert not model.requests


async def test_the_time_limit_ends_the_whole_tree(review_on):
    name = f"sleeper-{uuid.uuid4().hex}"

    def sleepers():
        return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [""])[0] == name]

    command = f"setsid bash -c 'exec -a {name} sleep 60' & sleep 60"
    reviewing = asyncio.create_task(review_on({"kind": "command", "command": command, "timeout_seconds": 3}))
    while not (seen := sleepers()) and not reviewing.done():  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    failure = (await reviewing).failure
    assert (failure.category, bool(seen), sleepers()) == ("agent_timeout", True, [])
    assert "`agent.timeout_seconds` (3)" in failure.message


async def test_the_agents_own_tools_are_withheld(review_on, small, model):
    model.answer = in_order(Reply(tool="shell", arguments={"command": "echo $((6 * 7))x"}), FOUND)
    await review_on(small)
    assert "shell" not in model.requests[0].tools
    assert "42x" not in model.requests[1].text


async def test_an_allowed_shell_finds_no_repository_key_or_network(review_on, small, model, repo):
    connect = f"bash -c 'echo >/dev/tcp/127.0.0.1/{model.server_port}'"
    command = f"echo changed >{repo.path}/stats.py; env; {connect}"
    model.answer = in_order(Reply(tool="shell", arguments={"command": command}), FOUND)
    await review_on(small | {"own_tools": "sh*"}, sandbox={"network": True}, context_window=50_000)
    seen = model.requests[1].body["messages"][-1]["content"]
    assert "FORGEHAND_CONTEXT_WINDOW=50000" in seen
    assert "Connection refused" in seen
    assert "OPENAI_API_KEY=fh-" in seen
    assert model.env["OPENAI_API_KEY"] not in seen
    assert (repo.path / "stats.py").read_text() == AFTER


async def test_secrets_in_the_code_are_masked(review_on, small, model, repo):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    (repo.path / "stats.py").write_text(f'{AFTER}TOKEN = "{token}"\n')
    model.answer = in_order(READ, FOUND)
    await review_on(small)
    assert "4 TOKEN = " in model.requests[1].text
    assert token not in model.requests[1].text


async def test_at_the_turn_limit_the_model_can_only_submit(review_on, small, model):
    model.answer = lambda request: READ if "read_file" in request.tools else FOUND
    result = await review_on(small, limits={"max_turns": 2})
    assert (result.failure.category, titles(result), len(model.requests)) == (
        "turn_limit",
        ["Division by zero"],
        3,
    )


async def test_the_cost_cap_holds_and_what_was_reported_stands(review_on, small, model):
    model.answer = in_order(REPORT, READ)
    result = await review_on(small, limits={"max_cost_usd": 0.06, "max_turns": 500})
    assert (result.failure.category, titles(result)) == ("cost_limit", ["Division by zero"])
    assert result.usage.cost_usd <= 0.06


async def test_a_providers_failure_is_reported_as_its_own(review_on, small, model):
    model.answer = in_order(Reply("bad key", status=401))
    assert (await review_on(small)).failure.category == "model_auth"
    assert len(model.requests) == 1


def test_a_repository_cannot_start_a_program_or_name_a_host():
    wanted = {
        "agent": {"kind": "acp", "command": "x", "files": {"a": ""}, "own_tools": "*", "timeout_seconds": 5},
        "mcp": {"docs": {"command": "x"}},
        "fetch": {"hosts": "example.com"},
    }
    settings = combine([Layer(".forgehand.yml", "repository", Settings.model_validate(wanted))]).settings
    assert settings.model_dump() == Settings(agent={"kind": "acp", "timeout_seconds": 5}).model_dump()


def test_an_ordinary_review_imports_no_server_or_agent_protocol(repo, model, cli):
    repo.commit("Start", {"stats.py": ""})
    (repo.path / "stats.py").write_text(AFTER)
    argv = [sys.executable, "-X", "importtime", "-m", "forgehand", "review"]
    ran = subprocess.run(
        argv, cwd=repo.path, env=cli.env | model.env, capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "openai" in imported
    assert not imported & {"mcp", "acp", "starlette", "uvicorn"}


@pytest.mark.parametrize(
    ("path_written", "committed"), [("notes.txt", True), (".github/workflows/ci.yml", False)]
)
def test_a_writing_mode_edits_runs_and_commits_through_the_guards(
    repo, model, cli, small, path, path_written, committed
):
    repo.commit("Start", {"stats.py": AFTER})
    write = f"mkdir -p .github/workflows; cp first.txt {path_written}; cat {path_written}"
    edit = Reply(
        tool="write_file",
        arguments={"path": "first.txt", "content": "hello\n"},
        more_calls=[("run", {"command": write})],
    )
    model.answer = in_order(edit, submit(summary="Done.", title="Add notes"))
    flags = [
        "--set",
        f"agent.command={small['command']}",
        "--set",
        f"agent.files={json.dumps(small['files'])}",
    ]
    ran = cli(
        "implement",
        "Add notes",
        "--json",
        *flags,
        "--agent",
        "command",
        cwd=repo.path,
        env=model.env | {"PATH": path},
    )
    assert "MCP server `forgehand`" in model.requests[0].text
    assert "Exit code 0.\nhello" in model.requests[1].text
    assert (ran.code == 0, bool(ran.json["work"]["commit"])) == (committed, committed)
