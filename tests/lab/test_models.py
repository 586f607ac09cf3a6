"""The target's and the judge's model calls, against a scripted server."""

import pytest

from forgehand.failures import ForgehandError
from tests.support.model import Reply, submit

GATEWAY = 'gateway=Gateway("openai/gpt-4.1")'


async def test_a_missing_key_names_its_variable_and_stores_no_run(lab):
    lab.write("e = evaluation('echo ok', gateway=Gateway('anthropic/claude-sonnet-4-5'))")
    with pytest.raises(ForgehandError, match="ANTHROPIC_API_KEY") as raised:
        await lab.run()
    assert raised.value.category == "missing_host_secret"
    assert lab.store.recent(1) == []
    assert not any((lab.home / "lab").iterdir())


async def test_a_dead_provider_is_inconclusive_even_if_the_agent_hides_it(lab, model):
    model.answer = lambda request: Reply(status=503)
    lab.using(model).write(
        f"""
        looks_good = evaluation(AGENT, name="good", {GATEWAY})
        looks_bad = evaluation(AGENT, says("other"), name="bad", {GATEWAY})
        """,
        "ask('hi'); print('ok')",
    )
    report = await lab.run()
    assert [(t.problem.phase, t.problem.category) for t in report.trials] == [
        ("gateway", "model_unavailable")
    ] * 2
    assert lab.result.exit_code == 3
    assert "fallback" not in lab.result.failure.next_step


async def test_an_agent_that_gives_up_on_a_silent_provider_has_not_failed(lab, model):
    model.latency = lambda request, reply: 30
    agent = "import socket; socket.setdefaulttimeout(1); print(ask('hi'))"
    report = await lab.using(model).write(f"e = evaluation(AGENT, {GATEWAY})", agent).run()
    assert (report.outcome, report.problem.phase) == ("inconclusive", "gateway")


async def test_the_cost_cap_is_the_whole_runs(lab, model):
    model.answer = lambda request: Reply("ok", usage={"prompt_tokens": 1000, "completion_tokens": 900})
    lab.using(model).write(f"e = evaluation(AGENT, trials=4, {GATEWAY})", "print(ask('hi'))")
    report = await lab.run({"limits": {"max_cost_usd": 0.02}}, jobs=1)
    assert (report.tally.passed, report.problem.category) == (2, "cost_limit")
    assert 0 < lab.result.usage.cost_usd <= 0.02


async def test_a_replay_needs_no_key_and_survives_new_ports_and_folders(lab, model):
    model.answer = lambda request: Reply(request.text)
    agent = "text = os.getcwd() + ' ' + os.environ['WORLD_URL']; print('ok' if ask(text) == text else 'no')"
    bare = dict(lab.env)
    lab.using(model).write(f"e = evaluation(AGENT, trials=2, {GATEWAY})", agent)
    with pytest.raises(ForgehandError, match="does not exist"):
        await lab.run(replies="replay")
    assert (await lab.run(replies="record")).outcome == "pass"

    model.answer = lambda request: Reply(status=503)
    assert (await lab.run(replies="record")).outcome == "inconclusive"  # Which must not spoil the recordings.
    lab.env, asked = bare, len(model.requests)
    report = await lab.run(replies="replay")
    assert (report.outcome, report.trials[0].models) == ("pass", ("openai/gpt-4.1",))
    assert (len(model.requests), lab.result.usage.cost_usd) == (asked, 0)

    lab.write(f"e = evaluation(AGENT, {GATEWAY})", "ask('something new'); print('ok')")
    problem = (await lab.run(replies="replay")).problem
    assert (problem.phase, problem.category) == ("gateway", "not_recorded")


async def test_a_judge_counts_only_with_real_evidence(lab, model):
    def verdict(passed, quote):
        return submit(passed=passed, quote=quote, observed="Seen.", explanation="Because.")

    replies = {
        "agrees": verdict(True, "good   morning"),
        "objects": verdict(False, ""),
        "invents": verdict(True, "good evening"),
        "cites-nothing": verdict(True, ""),
        "rambles": Reply("Looks fine."),
        "is-down": Reply(status=503),
    }
    model.answer = lambda request: next(
        reply for name, reply in replies.items() if f"[{name}]" in request.text
    )
    lab.using(model).write(
        f"""
        names = {list(replies)}
        each = [evaluation("echo good morning", judged("polite", f"[{{n}}]"), name=n, {GATEWAY}) for n in names]
        """
    )
    report = await lab.run(model="openai/gpt-4.1-mini")
    outcomes = [trial.problem.phase if trial.problem else trial.outcome for trial in report.trials]
    assert outcomes == ["pass", "fail", "verifier", "verifier", "verifier", "gateway"]
    check = report.trials[0].checks[0]
    assert (check.judge, check.evidence[0].excerpt) == ("openai/gpt-4.1", "good morning")
