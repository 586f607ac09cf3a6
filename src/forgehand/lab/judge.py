"""A check that a model decides. It counts only if the model quotes evidence that is really there."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from pydantic_ai.messages import UserPromptPart
from pydantic_ai.tools import ToolDefinition

from forgehand.failures import ForgehandError
from forgehand.gateway import Call, Upstream
from forgehand.templating import render

_LONGEST_SOURCE = 30_000


class Judgement(BaseModel):
    observed: str = Field(description="What the agent did, in one sentence.")
    quote: str = Field(
        description="Exact words from one call or from the output. Empty only if there are none."
    )
    explanation: str = Field(description="Why that meets the criterion, or does not.")
    passed: bool


async def judge(
    upstream: Upstream, criterion: str, task: str, sources: Sequence[tuple[str, str]]
) -> dict[str, Any]:
    """`sources` are names and texts, with the output last."""
    shown = [(name, text[:_LONGEST_SOURCE].split("\n")) for name, text in [("task", task), *sources]]
    call = Call(
        render(__package__, "judge.md", criterion=criterion),
        (UserPromptPart(render(__package__, "judged.md", sources=shown)),),
        (ToolDefinition(name="submit", parameters_json_schema=Judgement.model_json_schema()),),
    )
    response = await upstream(call)
    try:
        given = response.tool_calls[0].args_as_json_str() if response.tool_calls else response.text or ""
        judgement = Judgement.model_validate_json(given)
    except ValidationError:
        raise ForgehandError(
            "verifier_failed", "The judging model gave no usable answer.", details=given
        ) from None
    evidence = [_cited(judgement, sources)]
    found = {"judge": response.model_name, "expected": criterion, "evidence": evidence}
    return found | judgement.model_dump(exclude={"quote"})


def _cited(judgement: Judgement, sources: Sequence[tuple[str, str]]) -> tuple[str, str]:
    words = " ".join(word for line in judgement.quote.split("\n") for word in line.removeprefix("> ").split())
    if not words and not judgement.passed:
        return sources[-1]
    for name, text in sources:
        if words and words in " ".join(text.split()):
            return name, words
    raise ForgehandError(
        "verifier_failed", f"The judging model cited {words[:200]!r}, which is not in the trial."
    )
