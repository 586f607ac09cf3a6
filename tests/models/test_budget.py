import asyncio

import pytest

from forgehand.config.schema import Limits, RateLimit, Settings
from forgehand.models.budget import Budget, Size
from forgehand.models.choice import choose_models
from forgehand.models.tokens import estimate_tokens, most_tokens
from forgehand.result import Usage


def spec_of(name):
    return choose_models(Settings(model=name), {"ANTHROPIC_API_KEY": "dummy"})[0]


async def test_a_call_waits_for_another_to_settle_rather_than_fail():
    budget, spec = Budget(Limits(max_tokens=3000), RateLimit()), spec_of("ollama/a")
    first = await budget.reserve(spec, Size(500, 1000), 1000)
    second = asyncio.create_task(budget.reserve(spec, Size(500, 1000), 1000))
    await asyncio.sleep(0)
    assert not second.done()
    budget.settle(first, Usage(input_tokens=600, output_tokens=700), seconds=1)
    assert (await second).output_tokens == 700


async def test_the_worst_case_includes_writing_to_the_prompt_cache():
    spec = spec_of("anthropic/claude-haiku-4-5")
    reservation = await Budget(Limits(), RateLimit()).reserve(spec, Size(1, 100_000), 1000)
    assert reservation.worst.dollars == pytest.approx(0.125 + 0.005)


def test_waits_that_overlap_count_once():
    budget = Budget(Limits(timeout_minutes=0), RateLimit(max_wait_seconds=100))
    assert [budget.allow_wait(60) for _ in range(8)] == [None] * 8
    assert "max_wait_seconds" in budget.allow_wait(101)
    assert budget.seconds_left is None


def test_no_wait_passes_the_deadline():
    assert "timeout_minutes" in Budget(Limits(timeout_minutes=1), RateLimit()).allow_wait(61)


def test_each_chinese_character_counts_as_a_token():
    text = "这个函数没有检查返回值" * 100
    assert len(text) <= estimate_tokens(text) < most_tokens(text) == 3 * len(text)
