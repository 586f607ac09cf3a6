"""Runs one conversation's tool calls, and notices when they stop bringing anything new."""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Any

from forgehand.agents.brief import Tool
from forgehand.agents.phrases import phrase
from forgehand.agents.reading import SUBMIT, Call, parse
from forgehand.agents.transcript import Result
from forgehand.failures import ForgehandError
from forgehand.models.budget import Budget


class Toolbox:
    def __init__(
        self,
        tools: Sequence[Tool[Any]],
        budget: Budget,
        redact: Callable[[str], str],
        denial: Callable[[str], str | None],
    ) -> None:
        self.idle_turns = 0
        """How many turns in a row have only repeated earlier calls, with the same results."""
        self._tools = {tool.name: tool for tool in tools}
        self._budget = budget
        self._redact = redact
        self._denial = denial
        self._earlier: dict[str, Result] = {}

    async def run_turn(self, calls: Sequence[Call]) -> list[Result]:
        """In order, as a call may depend on what the one before it wrote."""
        results, news = [], False
        for call in calls:
            key = json.dumps([call.name, call.arguments], sort_keys=True)
            earlier, tool = self._earlier.get(key), self._tools.get(call.name)
            if earlier and earlier.whole and tool and not tool.repeatable:
                results.append(Result(call, phrase("repeated")))
                continue
            result = self._earlier[key] = Result(call, self._redact(await self._run(call)))
            results.append(result)
            news = news or not earlier or (earlier.whole and earlier.text != result.text)
        self.idle_turns = 0 if news else self.idle_turns + 1
        return results

    async def _run(self, call: Call) -> str:
        tool = self._tools.get(call.name)
        if tool is None:
            offered = ", ".join([*self._tools, SUBMIT])
            return self._denial(call.name) or phrase("unknown_tool", name=call.name, tools=offered)
        try:
            async with asyncio.timeout(self._budget.working_seconds):
                return await tool.run(parse(call, tool.arguments)) or phrase("empty_result")
        except (ForgehandError, ValueError) as error:
            return phrase("tool_error", message=error)
        except TimeoutError:
            return phrase("out_of_time")
