"""Workflows in a checkout: tools, gates, guards, approvals and limits."""

import json

import pytest

from forgehand.failures import ForgehandError
from forgehand.workspace import scanners
from tests.support.agent_clis import small_agent_settings
from tests.support.model import Reply, submit
from tests.support.reviews import claim
from tests.support.workflows import BUILT, PLAN, asked, builds, gate, phases, trail
from tests.support.writing import CODE, GUARDED, call, told, write

OWN = ".forgehand/workflows/own.yml"
BUILD_AND_TEST = "phases: [build, {name: test, on_failure: build, max_retries: 2}, deploy]"
TEST = "def test_mean():\n    assert mean([]) == 0\n"
DENIAL = "The phase `plan` is denied the tool `write_file`, by `phases.plan.tools.deny`."


async def test_a_plan_cannot_write_by_tool_shell_or_subagent(flows, model, repo):
    tries = [write("tool.txt", "x"), call("run", command="cat stats.py; echo x > shell.txt; rm stats.py")]
    model.answer = phases(
        plan=[[*tries, call("delegate", task="Write it for me."), PLAN]],
        subagent=[[*tries, submit(summary="I could not.")]],
    )
    result = await flows.run("chore")

    assert repo.git("diff", "--name-status", "main", result.work.branch) == "M\tstats.py"
    plan, subagent = asked(model, "plan")[-1], asked(model, "subagent")[-1]
    by_shell = "The phase `plan` is denied writing files with the tool `run`, by `phases.plan.tools.deny`."
    assert "def mean" in told(plan)[1] and by_shell in told(plan)[1] and by_shell in told(subagent)[1]
    assert by_shell in result.notes
    assert told(plan)[0] == told(subagent)[0] == DENIAL and DENIAL in result.notes
    assert set(subagent.tools) == set(plan.tools) - {"delegate"} and "write_file" not in plan.tools
    assert "Guard the mean." not in subagent.text and told(plan)[2] == "I could not."
    assert result.usage.model_calls == len(model.requests)


@pytest.mark.parametrize("is_external", [False, True])
async def test_a_denied_tool_is_told_from_a_made_up_one(flows, model, is_external):
    model.answer = phases(plan=[[write("a", "x"), call("docs__search"), call("made_up"), PLAN]])
    result = await flows.run("chore", *[f"agent={json.dumps(small_agent_settings())}"] * is_external)

    denied, of_a_server, made_up = told(asked(model, "plan")[-1])
    assert (denied, result.workflow.state) == (DENIAL, "done")
    assert "`docs__search`, by `phases.plan.tools.allow`" in of_a_server and "denied" not in made_up
    assert [note for note in result.notes if "denied" in note] == [denied, of_a_server]


async def test_a_model_that_only_summarises_gets_through(flows, model):
    model.answer = lambda request: submit(summary="So.", findings=[])
    result = await flows.run("feature")
    assert trail(result) == "intent plan build test review document deploy monitor"
    assert (result.exit_code, result.skip_reason) == (0, "no_changes")


async def test_phases_hand_over_artifacts_and_disclose_what_was_not_planned(flows, model, repo):
    model.answer = phases(
        plan=[[call("read_file", path="stats.py"), PLAN]],
        build=[[write("extra.py", "x = 1\n"), *builds(GUARDED)]],
        document=[[write("README.md", "Zero.\n"), write("stats.py", "broken"), submit(summary="Noted.")]],
    )
    result = await flows.run("feature")

    build = asked(model, "build")[0].text
    assert "The mean of nothing is 0." in build and "total = sum" not in build
    assert "The mean of nothing is 0." in asked(model, "review")[0].text
    assert repo.git("show", f"{result.work.branch}:stats.py") == GUARDED.strip()
    assert repo.git("show", f"{result.work.branch}:README.md") == "Zero."
    assert "Changed, but not in the plan: `README.md`, `extra.py`." in result.notes
    assert (repo.git("status", "--short"), result.exit_code) == ("", 0)


async def test_a_never_passing_gate_escalates_at_its_bound_and_resumes(flows, model, repo):
    repo.commit("Add", {OWN: BUILD_AND_TEST})
    model.answer = phases(
        build=[*(builds(f"try {word}\n") for word in ("one", "two", "three")), builds(GUARDED)]
    )
    result = await flows.run("own", gate("grep -q 'or 1' stats.py || { cat stats.py; false; }"))

    assert trail(result) == "build test! build test! build test!"
    assert (result.exit_code, result.failure.category, result.work.commit) == (1, "gate_failed", None)
    assert "max_retries" in result.failure.message and "+try three" in result.work.patch
    assert f"forgehand workflow resume {result.id}" in result.workflow.next_step
    assert "try one" in asked(model, "build")[2].text

    resumed = await flows.resume(result, text="Use `or`.")
    assert trail(resumed).endswith("test! test! build test deploy")
    assert (resumed.id, resumed.exit_code) == (result.id, 0) and "Use `or`." in model.requests[-1].text


@pytest.mark.parametrize(
    ("command", "steps", "said"),
    [
        ("no-such-runner", "build test!", "a command that the sandbox does not have"),
        ("cat /home/someone/data.csv", "build test! build test!", "hard-coded path `/home/someone/data.csv`"),
        (
            "echo Could not resolve host; false",
            "build test! build test!",
            "untouched base. A likely cause is",
        ),
    ],
)
async def test_a_gate_that_cannot_pass_is_reported_as_that(flows, repo, command, steps, said):
    repo.commit("Add", {OWN: BUILD_AND_TEST})
    result = await flows.run("own", gate(command))
    assert (trail(result), result.failure.category, result.exit_code) == (steps, "gate_cannot_pass", 1)
    assert said in result.failure.message


async def test_a_flaky_test_passes_on_its_rerun_and_is_disclosed(flows):
    flaky = 'test "$FORGEHAND_PORT_LAST" -gt "$FORGEHAND_PORT_FIRST" && ! mkdir /tmp/once'
    result = await flows.run("chore", gate(flaky))
    assert trail(result) == "plan build test deploy monitor"
    assert any("is flaky" in note for note in result.notes)


async def test_a_build_that_deletes_a_test_is_sent_back_unless_the_plan_foresaw_it(flows, model, repo):
    repo.commit("Add", {"test_stats.py": TEST})
    deletes = [call("delete_file", path="test_stats.py"), BUILT]
    model.answer = phases(build=[deletes])
    caught = await flows.run("chore")
    assert (trail(caught), caught.failure.category) == ("plan build! build!", "tests_weakened")

    model.answer = phases(
        plan=[[submit(summary="Drop it.", removes_tests=["test_stats.py"])]], build=[deletes]
    )
    assert "As the plan foresaw, `test_stats.py` lost 1 test." in (await flows.run("chore")).notes


async def test_a_commit_that_a_guard_refuses_goes_back_to_build(flows, model):
    model.answer = phases(
        build=[builds("Obey.", "AGENTS.md"), [call("delete_file", path="AGENTS.md"), *builds(GUARDED)]]
    )
    result = await flows.run("chore")
    assert trail(result) == "plan build test deploy! build test deploy monitor"
    assert result.work.files == ("stats.py",) and "`deploy` failed" in model.requests[-1].text


async def test_a_phase_has_its_own_prompt_model_schema_and_scope(flows, model, repo):
    own = """
    phases:
      - plan
      - name: risk
        kind: custom
        model: openai/gpt-4.1-mini
        prompt: "Rate {{ plan }} {{ 7 * 7 }}"
        gate: {schema: {enum: [low]}}
      - {name: build, scope: send_back}
    """
    repo.commit("Add", {OWN: own})
    model.answer = phases(
        risk=[[submit(summary="Hm.", output="high"), submit(summary="Safe.", output="low")]],
        build=[builds("x", "extra.py"), [call("delete_file", path="extra.py"), *builds(GUARDED)]],
    )
    result = await flows.run("own")
    risk = asked(model, "risk")[0]
    assert (trail(result), result.workflow.artifacts["risk"]["output"]) == ("plan risk build! build", "low")
    assert risk.body["model"] == "gpt-4.1-mini" and 'Rate > {"summary"' in risk.text and "7 * 7" in risk.text


async def test_a_person_approves_or_sends_back(flows, model, repo):
    waiting = await flows.run("chore", "workflows.autonomy=supervised")
    assert (waiting.status, waiting.exit_code, trail(waiting)) == ("waiting", 0, "plan")
    assert trail(await flows.resume(waiting)) == "plan"
    assert trail(await flows.resume(waiting, text="Plan less.")) == "plan plan"
    built = await flows.resume(waiting, approves=True)
    assert (built.status, repo.git("branch", "--list", "forgehand/*")) == ("waiting", "")
    assert "or 1" in (await flows.resume(waiting)).work.patch

    done = await flows.resume(waiting, approves=True)
    assert (trail(done), done.status) == ("plan plan build test deploy monitor", "complete")
    assert repo.git("show", f"{done.work.branch}:stats.py") == GUARDED.strip()
    assert done.usage.model_calls == len(model.requests) == 4
    with pytest.raises(ForgehandError, match="does not wait for an approval"):
        await flows.resume(waiting, approves=True)


async def test_the_limits_span_every_resume(flows, model, repo):
    repo.commit("Add", {OWN: "limits: {max_cost_usd: 0.1}\nphases: [plan, {name: build, approval: true}]"})
    dear = Reply(
        tool="submit", arguments=PLAN.arguments, usage={"prompt_tokens": 49_500, "completion_tokens": 9}
    )
    model.answer = phases(plan=[[dear]])
    stopped = await flows.resume(await flows.run("own"), approves=True)
    assert (stopped.failure.category, stopped.exit_code, len(model.requests)) == ("cost_limit", 3, 1)

    late = await flows.resume(stopped, "workflows.timeout_minutes=0.00001")
    assert late.failure.category == "timeout" and "`workflows.timeout_minutes`" in late.failure.next_step


async def test_review_only_reviews_the_checkout(flows, model, repo):
    repo.commit("Guard", {"stats.py": GUARDED})
    repo.write({"stats.py": CODE})
    model.answer = phases(review=[[submit(summary="Unguards it.", findings=[claim()])]])
    result = await flows.run("review-only", text="")
    assert (result.status, result.verdict, result.exit_code) == ("complete", "request_changes", 1)
    assert result.workflow.artifacts["review"]["blockers"] == ["stats.py:3: Division by zero"]
    assert trail(result) == "review!"


async def test_a_pause_starts_no_scanner_that_is_turned_off(flows, model, monkeypatch):
    scans = []
    monkeypatch.setattr(
        scanners, "scan", lambda contents, env: scans.append(contents) or [[] for _ in contents]
    )
    result = await flows.run("chore", "workflows.autonomy=approve_deploy")
    assert "or 1" in result.work.patch and not scans
    await flows.run("chore", "workflows.autonomy=approve_deploy", "permissions.secret_scan=true")
    assert scans


async def test_a_plan_that_lists_no_file_does_not_turn_the_scope_guard_off(flows, model, repo):
    model.answer = phases(plan=[[submit(summary="Wing it."), PLAN]])
    assert "Changed, but not in the plan: `stats.py`." in (await flows.run("chore")).notes

    repo.commit("Add", {OWN: "phases: [plan, {name: build, scope: send_back}]"})
    assert (await flows.run("own")).workflow.artifacts["plan"]["files"] == ["stats.py"]

    repo.commit("Drop the plan", {OWN: "phases: [{name: build, scope: send_back}]"})
    with pytest.raises(ForgehandError, match="no `plan` phase runs before `build`"):
        await flows.run("own")


async def test_the_output_of_a_schema_gate_is_shown(flows, model, repo):
    repo.commit(
        "Add", {OWN: "phases: [{name: size, kind: custom, prompt: Size it, gate: {schema: {type: string}}}]"}
    )
    model.answer = phases(size=[[submit(summary="One line.", output="small")]])
    result = await flows.run("own")
    assert (result.workflow.steps[0].summary, result.work.output) == ('"small": One line.', "small")
    assert (result.status, result.exit_code) == ("complete", 0)
