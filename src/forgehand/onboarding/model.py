"""Checks that each model really takes its key, with one tiny conversation."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import replace

from pydantic import BaseModel

from forgehand.agents.brief import Brief
from forgehand.agents.builtin import BuiltinAgent
from forgehand.config.schema import Limits, RateLimit, Settings
from forgehand.failures import ForgehandError
from forgehand.models.budget import LEAST_OUTPUT_TOKENS, Budget
from forgehand.models.choice import choose_models
from forgehand.models.spec import ModelSpec
from forgehand.onboarding.checks import Check
from forgehand.publish.wording import money
from forgehand.templating import plural, render

_TRIAL = Settings(limits=Limits(timeout_minutes=1), rate_limit=RateLimit(max_retries=1, max_wait_seconds=5))


class _Nothing(BaseModel):
    pass


async def models(
    settings: Settings, env: Mapping[str, str], redact: Callable[[str], str]
) -> AsyncIterator[Check]:
    chosen = choose_models(settings, env)
    if settings.model == "none":
        yield Check("Model", "ok", "`none`: only the built-in checks run")
    elif not chosen:
        raise ForgehandError("no_model", "No model is set, and no provider's key was found.")
    verify = settings.review.verify
    refuters = (
        choose_models(settings, env, verify.model) if chosen and verify.enabled and verify.model else ()
    )
    for spec in {spec.name: spec for spec in (*chosen, *refuters)}.values():
        yield await _try(spec, redact)


async def _try(spec: ModelSpec, redact: Callable[[str], str]) -> Check:
    budget = Budget(_TRIAL.limits, _TRIAL.rate_limit)
    brief = Brief("trial", render(__package__, "trial.md"), "Go ahead.", _Nothing)
    terse = replace(
        spec, max_output_tokens=LEAST_OUTPUT_TOKENS, retry_output_tokens=LEAST_OUTPUT_TOKENS, thinking=None
    )
    try:
        async with BuiltinAgent([terse], budget, _TRIAL, redact=redact, record=lambda entry: None) as agent:
            await agent.run(brief)
    except ForgehandError as error:
        if error.category == "unusable_output":
            return Check.of("Model", error, "warning")
        if error.category != "output_truncated":  # A model that thinks first has still taken the key.
            return Check.of("Model", error)
    usage = budget.usage
    cost = "" if usage.unpriced_calls else f", {money(usage.cost_usd)}"
    return Check(
        "Model",
        "ok",
        f"{spec.name} answered ({plural(usage.input_tokens + usage.output_tokens, 'token')}{cost})",
    )
