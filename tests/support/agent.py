"""A small task for the built-in agent, with one tool."""

from pydantic import BaseModel

from forgehand.agents.brief import Brief, Tool
from forgehand.agents.builtin import BuiltinAgent
from forgehand.config.schema import Settings
from forgehand.models.budget import Budget
from forgehand.models.choice import choose_models
from tests.support.model import Reply, submit

DONE = submit(summary="done", findings=[])


class Note(BaseModel):
    title: str
    quote: str | None = None


class Report(BaseModel):
    summary: str
    findings: list[Note]


class Search(BaseModel):
    query: str


def search(query) -> Reply:
    return Reply(tool="search", arguments={"query": str(query)})


def search_tool(run=None, **options):
    async def found(arguments):
        return f"found {arguments.query}"

    return Tool("search", "Search the tree.", Search, run or found, **options)


def brief(prompt="Review this.", **options):
    return Brief("shard 1", "Be brief.", prompt, Report, **{"tools": [search_tool()], **options})


class Harness:
    """An agent with its budget and all that it recorded."""

    def __init__(self, env, budget=None, **settings):
        resolved = Settings.model_validate({"model": "openai/gpt-4.1", **settings})
        self.budget = budget or Budget(resolved.limits, resolved.rate_limit)
        self.records = []
        self.agent = BuiltinAgent(
            choose_models(resolved, env),
            self.budget,
            resolved,
            redact=lambda text: text.replace("hunter2", "[masked]"),
            record=self.records.append,
        )

    async def run(self, task=None):
        async with self.agent:
            return await self.agent.run(task or brief())

    def recorded(self, kind):
        return [record for record in self.records if record["kind"] == kind]
