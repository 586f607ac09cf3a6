"""Where an agent's tool calls arrive, and where it hands in its answer."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, Literal, get_args

from pydantic import BaseModel

from forgehand.agents.brief import Brief, Submission, Tool
from forgehand.agents.phrases import phrase
from forgehand.agents.reading import SUBMIT, Call, parse
from forgehand.agents.toolbox import Toolbox
from forgehand.agents.transcript import as_json
from forgehand.failures import ForgehandError, as_error
from forgehand.models.budget import Budget
from forgehand.models.chain import Log

_REPAIRS = 2


class Summary(BaseModel):
    summary: str


class Skip(BaseModel):
    reason: Literal["lgtm", "no_reviewable_code"]


class Desk(Generic[Submission]):
    def __init__(
        self, brief: Brief[Submission], budget: Budget, redact: Callable[[str], str], log: Log
    ) -> None:
        self.reporting = {tool.name: tool for tool in self._reporting_tools(brief)}
        self.tools = [*brief.tools, *self.reporting.values()]
        self.denial = brief.denial
        self.is_done = self.from_prose = False
        self.submission: Submission | None = None
        """Until `is_done`, the latest that met an objection. It stands if no better one comes."""
        self.ending: asyncio.Future[ForgehandError | None] = asyncio.Future()
        """Set when the agent is to be ended, with the failure if there is one."""
        self._brief, self._redact, self._log = brief, redact, log
        # The agent may have compacted an earlier result away, so a repeated call is answered in full.
        repeatable = [replace(tool, repeatable=True) for tool in brief.tools]
        self._toolbox = Toolbox(repeatable, budget, redact, brief.denial)
        self._findings: list[BaseModel] = []
        self._summary: str | None = None
        self._refusals = 0
        self._has_written = False
        """After prose, words such as "all good" are about the repair, and would hide that prose."""
        self._in_order = asyncio.Lock()

    def end(self, failure: ForgehandError | None = None) -> None:
        if not self.ending.done():
            self.ending.set_result(failure)

    async def run(self, call: Call) -> str:
        async with self._in_order:
            self._log("tool_call", tool=call.name, arguments=self._redact(as_json(call.arguments)))
            try:
                text = await self._answer(call)
            except Exception as error:  # noqa: BLE001 - the MCP server would hand it to the agent, and go on
                self.end(as_error(error))
                text = phrase("not_run")
            self._log("tool_result", tool=call.name, text=text)
            return text

    async def complaint(self, prose: str) -> str | None:
        """What to tell an agent that has stopped after writing `prose`, or None if it has answered."""
        if self.is_done:
            return None
        if self._summary is not None and (assembled := self.partial()):
            self._summary = None
            objection = await self._submit(assembled)
            return None if self.is_done else objection
        if prose and not (self._findings or self._refusals or self._has_written):
            self._read_prose(prose)
        self._has_written |= bool(prose)
        return None if self.is_done else phrase("not_reported")

    def partial(self) -> Submission | None:
        """An answer made of what was reported piece by piece, if anything was."""
        if self._summary is None and not self._findings:
            return None
        return self._brief.submission.model_validate({"summary": self._summary or "", "findings": []})

    def with_findings(self, submission: Submission) -> Submission:
        if not self._findings:
            return submission
        further = [one for one in dict(submission)["findings"] if one not in self._findings]
        return submission.model_copy(update={"findings": [*self._findings, *further]})

    async def _answer(self, call: Call) -> str:
        if not (tool := self.reporting.get(call.name)):
            return phrase("accepted") if self.is_done else (await self._toolbox.run_turn([call]))[0].text
        try:
            arguments = parse(call, tool.arguments)
        except ValueError as error:
            return self._refuse(str(error)) if call.name == SUBMIT else self._redact(str(error))
        return await tool.run(arguments)

    def _reporting_tools(self, brief: Brief[Submission]) -> list[Tool[Any]]:
        tools: list[Tool[Any]] = [Tool(SUBMIT, phrase("submit_description"), brief.submission, self._submit)]
        fields = brief.submission.model_fields
        if fields.keys() == {"summary", "findings"}:
            finding = get_args(fields["findings"].annotation)[0]
            tools.append(Tool("report_problem", phrase("report_problem"), finding, self._report))
            tools.append(Tool("publish_summary", phrase("publish_summary"), Summary, self._publish))
            tools += [Tool("skip", phrase("skip"), Skip, self._skip)] if brief.read_prose else []
        return tools

    async def _submit(self, submission: Submission) -> str:
        if self.is_done:
            return phrase("accepted")
        self.submission, objects = submission, self._brief.objection
        if objects and (objection := await objects(self.with_findings(submission))):
            return self._refuse(phrase("objection", objection=objection))
        self.is_done = True
        return phrase("accepted")

    async def _report(self, finding: BaseModel) -> str:
        if finding not in self._findings:
            self._findings.append(finding)
        self.from_prose = False
        return phrase("recorded")

    async def _publish(self, given: Summary) -> str:
        """It does not end the conversation, since some models give the summary before the findings."""
        self._summary = given.summary
        return phrase("recorded")

    async def _skip(self, given: Skip) -> str:
        if self._findings:
            return phrase("cannot_skip")
        self._read_prose(given.reason.replace("_", " "))
        return phrase("accepted" if self.is_done else "not_reported")

    def _read_prose(self, prose: str) -> None:
        if not self.is_done and self._brief.read_prose and (meant := self._brief.read_prose(prose)):
            self.submission, self.is_done, self.from_prose = meant, True, True

    def _refuse(self, complaint: str) -> str:
        complaint = self._redact(complaint)
        self._refusals += 1
        if self._refusals > _REPAIRS:
            message = f"The agent gave no usable answer in {self._refusals} tries."
            self.end(ForgehandError("unusable_output", message, details=complaint))
        return complaint
