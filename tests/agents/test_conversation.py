import asyncio
import json

import pytest

from forgehand.failures import ForgehandError
from tests.support.agent import DONE, Harness, Report, brief, search, search_tool
from tests.support.model import Reply, in_order, submit

FENCE = "Use:\n```python\nx = {}\n```\nand `</think>`, or <think>this</think>."
FOUND = {"summary": "s", "findings": [{"title": FENCE}]}


async def failure_of(harness, task=None):
    with pytest.raises(ForgehandError) as caught:
        await harness.run(task)
    return caught.value


def lgtm(text):
    return Report(summary=text, findings=[]) if "LGTM" in text else None


def until_told(step):
    """A model that goes on using tools for as long as it is offered any."""
    return lambda request: step(request) if "search" in request.tools else DONE


async def test_tool_results_reach_the_model_and_the_record(model):
    model.answer = in_order(
        Reply(tool="search", arguments={"query": "a"}, more_calls=[("search", {"query": "b"})]), DONE
    )
    harness = Harness(model.env)
    answer = await harness.run()
    assert (answer.submission.summary, answer.model, answer.cut_short) == ("done", "openai/gpt-4.1", None)
    assert "found a\nfound b" in model.requests[1].text
    assert "40 turns" in model.requests[0].text
    kinds = "prompt reply tool_call tool_call tool_result tool_result reply tool_call"
    assert [record["kind"] for record in harness.records] == kinds.split()
    assert json.dumps(harness.records).count("Review this.") == 1
    assert harness.budget.usage.input_tokens == sum(request.tokens for request in model.requests)


async def test_secrets_reach_neither_the_model_nor_the_record(model):
    async def leak(arguments):
        return "password = hunter2"

    async def objection(report):
        return None if len(model.requests) > 2 else "hunter2 is not there"

    model.answer = in_order(search("a"), DONE)
    harness = Harness(model.env)
    await harness.run(brief("hunter2 \udce9", tools=[search_tool(leak)], objection=objection))
    assert model.requests[-1].text.count("[masked]") == 3
    assert "hunter2" not in json.dumps([harness.records, [request.body for request in model.requests]])


@pytest.mark.parametrize(
    "reply",
    [
        Reply(json.dumps(FOUND)),
        Reply(f"```json\n{json.dumps(FOUND, indent=1)}\n```"),
        Reply(f"Here is my review:\n\n```\n{json.dumps(FOUND)}\n```\nThanks."),
        Reply(f'<think>musing {{"summary": "draft"}}</think>\n{json.dumps(FOUND)}'),
        Reply(f'musing\n{{"summary": "draft"}}\n</think>\n{json.dumps(FOUND)}'),
        Reply(json.dumps(FOUND), reasoning="musing"),
        Reply(f"<tool_call>{json.dumps({'name': 'submit', 'arguments': FOUND})}</tool_call>"),
        submit(summary="<think>musing</think>\ns", findings=json.dumps(FOUND["findings"])),
        submit(summary="musing</think>s", findings=FOUND["findings"]),
    ],
)
async def test_a_wrapped_answer_is_read_whole_and_without_its_reasoning(model, reply):
    model.answer = in_order(reply)
    harness = Harness(model.env)
    answer = await harness.run()
    assert answer.submission.model_dump(exclude_none=True) == FOUND
    assert len(model.requests) == 1
    assert "musing" not in json.dumps(harness.records)


async def test_quoted_code_keeps_its_tags(model):
    model.answer = in_order(
        submit(summary="<think>never closed", findings=[{"title": "t", "quote": "<think>"}])
    )
    report = (await Harness(model.env).run()).submission
    assert (report.summary, report.findings[0].quote) == ("", "<think>")


@pytest.mark.parametrize(
    "reply", [Reply('[{"title": "t"}]'), Reply(tool="submit", arguments=[{"title": "t"}])]
)
async def test_a_bare_array_fills_the_only_list(model, reply):
    model.answer = in_order(reply)
    assert (await Harness(model.env).run()).submission.findings[0].title == "t"


@pytest.mark.parametrize(
    "reply",
    [
        Reply("I have some thoughts."),
        Reply("This crashes on:\n[]\nand more."),
        Reply(reasoning="LGTM"),
        Reply("<think>LGTM"),
        Reply('{"summary": "LGTM", "findings": [\n{"title": "a"},\n{"title": "b"}, {"tit'),
        Reply(f'{json.dumps(FOUND)}\n{{"summary": "s", "findings": []}}'),
        Reply(tool="submit", arguments='{"summary": "LGTM", "findings": [{"title": "a"}, {"ti'),
        Reply(tool="submit", arguments="[" * 100_000),
        Reply(tool="submit", arguments='{"summary": "\\ud800", "findings": 3}'),
        submit(summary="s"),
        submit(),
    ],
)
async def test_an_unusable_reply_gets_two_repairs(model, reply):
    model.answer = in_order(reply)
    failure = await failure_of(Harness(model.env), brief(read_prose=lgtm))
    assert (failure.category, len(model.requests)) == ("unusable_output", 3)

    model.answer = in_order(reply, DONE)
    assert (await Harness(model.env).run()).submission.summary == "done"


async def test_plain_prose_is_read_unless_it_would_hide_an_earlier_answer(model):
    model.answer = in_order(Reply("<think>hm</think>LGTM"))
    answer = await Harness(model.env).run(brief(read_prose=lgtm))
    assert (answer.from_prose, answer.submission.summary) == (True, "LGTM")

    model.answer = in_order(Reply("Line 3 deletes the database."), Reply("LGTM"))
    assert (await failure_of(Harness(model.env), brief(read_prose=lgtm))).category == "unusable_output"


@pytest.mark.parametrize("later", [DONE, Reply("Sorry.")])
async def test_an_answer_stands_when_its_objection_is_never_met(model, later):
    async def objection(report):
        return "The quote is not in the file."

    model.answer = in_order(DONE, later)
    answer = await Harness(model.env).run(brief(objection=objection))
    assert (answer.submission.summary, answer.cut_short, len(model.requests)) == ("done", None, 3)
    assert "The quote is not in the file." in model.requests[1].text


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Reply(tool="grep"), "There is no tool `grep`. The tools are: search, submit."),
        (Reply(tool="search", arguments={"q": 1}), "query: Field required"),
        (Reply(tool="search", arguments='{"query'), "not one whole JSON object"),
        (search("value"), "Error: bad pattern"),
        (search("forgehand"), "Error: no such file"),
    ],
)
async def test_a_failed_call_is_explained_to_the_model(model, reply, told):
    async def fail(arguments):
        raise (
            ValueError("bad pattern")
            if arguments.query == "value"
            else ForgehandError("unreadable_file", "no such file")
        )

    model.answer = in_order(reply, DONE)
    await Harness(model.env).run(brief(tools=[search_tool(fail)]))
    assert told in model.requests[1].text


async def test_the_last_turn_is_followed_by_a_free_submit(model):
    model.answer = until_told(lambda request: search(request.turn))
    answer = await Harness(model.env, limits={"max_turns": 3}).run()
    assert (answer.cut_short.category, len(model.requests)) == ("turn_limit", 4)
    assert "limits.max_turns" in answer.cut_short.message
    assert "Turns of tool use left: 1." in model.requests[2].text


@pytest.mark.parametrize(("repeatable", "runs"), [(False, 1), (True, 4)])
async def test_a_model_that_repeats_one_search_is_stopped(model, repeatable, runs):
    calls = []

    async def count(arguments):
        calls.append(arguments)
        return "same"

    model.answer = in_order(search("a"))
    failure = await failure_of(Harness(model.env), brief(tools=[search_tool(count, repeatable=repeatable)]))
    assert (failure.category, len(calls), len(model.requests)) == ("turn_limit", runs, 7)
    assert "repeating" in failure.message
    assert "$" in failure.message


async def test_a_repeated_call_with_new_results_goes_on(model):
    async def tests_passed(arguments):
        return str(len(model.requests))

    model.answer = in_order(*[search("a")] * 6, DONE)
    answer = await Harness(model.env).run(brief(tools=[search_tool(tests_passed, repeatable=True)]))
    assert answer.cut_short is None


@pytest.mark.parametrize(
    ("limits", "category"), [({"max_cost_usd": 0.6}, "cost_limit"), ({"max_tokens": 200_000}, "token_limit")]
)
async def test_parallel_conversations_all_answer_within_the_cap(model, limits, category):
    async def long_result(arguments):
        return "word " * 600

    model.answer = until_told(lambda request: search(request.turn))
    harness = Harness(model.env, limits=limits)
    async with harness.agent as agent:
        answers = await asyncio.gather(
            *(agent.run(brief(tools=[search_tool(long_result)])) for _ in range(12))
        )
    usage = harness.budget.usage
    assert {answer.cut_short.category for answer in answers} == {category}
    used = (
        usage.cost_usd / 0.6
        if category == "cost_limit"
        else (usage.input_tokens + usage.output_tokens) / 200_000
    )
    assert 0.4 < used <= 1


async def test_the_cap_holds_when_every_call_takes_its_worst_case(model):
    def dearest(request):
        usage = {"prompt_tokens": len(request.text.encode()), "completion_tokens": request.body["max_tokens"]}
        return Reply(tool="search", arguments={"query": str(request.turn)}, usage=usage)

    model.answer = dearest
    harness = Harness(model.env, limits={"max_cost_usd": 1})
    async with harness.agent as agent:
        runs = (agent.run(brief("漢" * 3000)) for _ in range(16))
        failures = await asyncio.gather(*runs, return_exceptions=True)
    assert {failure.category for failure in failures} == {"cost_limit"}
    assert 0.9 < harness.budget.usage.cost_usd <= 1


async def test_a_prompt_that_the_cap_cannot_pay_for_is_never_sent(model):
    failure = await failure_of(Harness(model.env, limits={"max_cost_usd": 0.001}), brief("word " * 1000))
    assert (failure.category, model.requests) == ("cost_limit", [])
    assert "`limits.max_cost_usd` ($0.001)" in failure.message


async def test_a_hung_tool_is_stopped_in_time_for_an_answer(model):
    async def hang(arguments):
        await asyncio.Event().wait()

    await Harness(model.env).run()  # The libraries load before the clock starts.
    model.answer = until_told(lambda request: search("a"))
    model.latency = lambda request, reply: 0.5 if reply.tool == "search" else 0
    answer = await Harness(model.env, limits={"timeout_minutes": 2 / 60}).run(
        brief(tools=[search_tool(hang)])
    )
    assert answer.cut_short.category == "timeout"


async def test_cancelling_does_not_wait_for_the_model(model):
    model.latency = lambda request, reply: 600
    harness = Harness(model.env)
    run = asyncio.create_task(harness.run())
    while not model.requests:  # noqa: ASYNC110 - the server runs in a thread.
        await asyncio.sleep(0.01)
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert "lost replies" in harness.budget.spend_so_far


@pytest.mark.parametrize(
    "refusal",
    [
        "registry.ollama.ai/library/gemma:2b does not support tools",
        '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        "tools param requires --jinja flag",
        "No endpoints found that support tool use.",
    ],
)
async def test_a_server_without_tool_calls_works_through_json(model, refusal):
    texts = in_order(Reply('{"tool": "search", "arguments": {"query": "a"}}'), Reply(json.dumps(FOUND)))
    model.answer = lambda request: Reply(refusal, status=400) if request.tools else texts(request)
    harness = Harness(model.env)
    assert (await harness.run()).submission.summary == "s"
    assert [m["role"] for m in model.requests[2].body["messages"]] == ["system", "user", "assistant", "user"]
    assert "found a" in model.requests[2].text
    assert "Search the tree." in model.requests[1].text
    assert "JSON" in harness.agent.notes[0]


@pytest.mark.parametrize("settings", [{"context_window": 8_000}, {}])
async def test_old_results_make_room_for_new_ones(model, settings):
    async def long_result(arguments):
        return f"start-{arguments.query} " + "word " * 1500

    def answer(request):
        if request.tokens > 8_000:
            return Reply("Your input exceeds the context window of this model.", status=400)
        return search(request.turn) if request.turn < 8 else DONE

    model.answer = answer
    result = await Harness(model.env, **settings).run(brief(tools=[search_tool(long_result)]))
    assert result.cut_short is None
    last = model.requests[-1].text
    assert ("Review this." in last, "start-7" in last, "start-0" in last) == (True, True, False)


async def test_a_first_prompt_that_overflows_names_the_limit_and_the_size(model):
    failure = await failure_of(Harness(model.env, context_window=2_000), brief("x" * 33_000))
    assert (failure.category, model.requests) == ("context_overflow", [])
    assert "about 10," in failure.message
    assert "`context_window` is 2,000" in failure.message
