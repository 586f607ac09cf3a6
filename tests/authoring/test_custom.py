"""Modes that a team defines."""

import pytest

from forgehand.authoring.custom import find_mode
from forgehand.config.document import read_document
from forgehand.config.plugins import installed_modes
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from tests.support.model import submit
from tests.support.writing import CODE, GUARDED, call, only_on, script, told, write

RISK = {"type": "object", "properties": {"risk": {"enum": ["low", "high"]}}, "required": ["risk"]}
PLUGIN = """
from pydantic import BaseModel
from forgehand.agents.brief import Tool
from forgehand.authoring.custom import CustomMode, Plugin

class File(BaseModel):
    path: str

def tools(bench):
    async def size(wanted):
        return str(len(bench.workspace.tree.read(wanted.path)))
    return [Tool("size", "Measure a file.", File, size)]

weigh = Plugin(CustomMode(instructions="Weigh the change.", tools=[]), tools)
"""


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    (info := tmp_path / "site/scales-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: scales\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[forgehand.modes]\nweigh = scales:weigh\nwrong = scales:File\ngone = absent:mode\nreview = scales:weigh\n"
    )
    (info.parent / "scales.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    installed_modes.cache_clear()
    yield
    installed_modes.cache_clear()


@only_on("github")
async def test_a_mode_gets_its_tools_and_must_fit_its_schema(bot, stage, model):
    pull = stage.open_pull({}, {"stats.py": CODE})
    model.answer = script(
        submit(summary="Hm.", output={"risk": 3}), submit(summary="Risky.", output={"risk": "high"})
    )
    mode = {"instructions": "Rate the risk.", "tools": ["read_file"], "output": RISK}
    result = await bot.deliver(bot.comment(pull, "/forgehand Audit the maths"), custom_modes={"audit": mode})
    first = model.requests[0]
    assert (set(first.tools), first.tools["submit"]["properties"]["output"]) == (
        {"read_file", "submit"},
        RISK,
    )
    assert "Rate the risk." in first.text
    assert "$.risk" in told(model.requests[1])[0]
    assert (result.mode, result.work.output) == ("audit", {"risk": "high"})
    assert '"risk": "high"' in bot.said(pull)[0]


@only_on("github")
@pytest.mark.parametrize(
    ("mode", "by", "commits"),
    [
        ({"write": True}, "owner", True),
        ({"write": True}, "stranger", False),
        ({"tools": "run"}, "owner", False),
    ],
)
async def test_a_mode_commits_only_if_it_and_the_actor_may(bot, stage, model, mode, by, commits):
    pull = stage.open_pull({}, {"stats.py": CODE})
    edit = write("stats.py", GUARDED) if "write" in mode else call("run", command="echo '# or 1' >> stats.py")
    model.answer = script(edit, submit(summary="Tidied."))
    result = await bot.deliver(
        bot.comment(pull, "/forgehand tidy", by=by),
        custom_modes={"tidy": {"instructions": "Tidy up."} | mode},
        permissions={"allowed_associations": "none"},
    )
    assert result.work.files == ("stats.py",)
    assert ("or 1" in await bot.read("stats.py", "change")) == commits


@only_on("github")
async def test_an_installed_mode_brings_its_own_tools(bot, stage, model, plugins):
    pull = stage.open_pull({}, {"stats.py": CODE})
    model.answer = script(call("size", path="stats.py"), submit(summary="Light."))
    result = await bot.deliver(bot.comment(pull, "/forgehand weigh"))
    assert (result.mode, told(model.requests[-1])) == ("weigh", [str(len(CODE))])


@pytest.mark.parametrize(
    ("keyword", "category"),
    [("wrong", "broken_plugin"), ("gone", "broken_plugin"), ("review", "unknown_mode")],
)
def test_a_mode_that_cannot_be_used_is_named(plugins, keyword, category):
    with pytest.raises(ForgehandError) as raised:
        find_mode(keyword, Settings())
    assert raised.value.category == category


@pytest.mark.parametrize(
    ("mode", "complaint"),
    [
        ("review: {instructions: x}", "has `review`"),
        ("two words: {instructions: x}", "has `two words`"),
        ("a: {instructions: x, tools: [edit_file]}", "needs `write: true`"),
        ("a: {instructions: x, output: {type: text}}", "is not a JSON Schema"),
        ("a: {instructions: x, output: {items: {$ref: 'http://127.0.0.1/s'}}}", r"no `\$ref`"),
    ],
)
def test_a_wrong_definition_is_refused(mode, complaint):
    with pytest.raises(ForgehandError, match=complaint):
        read_document(f"custom_modes:\n  {mode}\n".encode(), ".forgehand.yml", Settings)
