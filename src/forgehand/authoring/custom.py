"""Modes that a repository defines as data, or that an installed package provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, WithJsonSchema, create_model

from forgehand.agents.brief import Tool
from forgehand.authoring.bench import Assignment, Bench
from forgehand.authoring.request import Proposal, Reply, Request
from forgehand.config.custom import CustomMode
from forgehand.config.plugins import GROUP, installed_modes
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError


@dataclass(frozen=True, slots=True)
class Plugin:
    """What an entry point of the group `forgehand.modes` names."""

    mode: CustomMode
    tools: Callable[[Bench], Sequence[Tool[Any]]] = lambda bench: ()
    """Its own tools, which run in forgehand's process."""


def find_mode(keyword: str, settings: Settings) -> Plugin:
    if keyword in settings.custom_modes:
        return Plugin(settings.custom_modes[keyword])
    if (point := installed_modes().get(keyword)) is None:
        known = ", ".join(f"`{word}`" for word in (*settings.custom_modes, *installed_modes())) or "none"
        raise ForgehandError("unknown_mode", f"There is no mode `{keyword}`. The custom modes are: {known}.")
    try:
        plugin = point.load()
    except Exception as error:  # Another package's code can raise anything.
        raise ForgehandError("broken_plugin", f"Loading {point.value} failed: {error!r}") from error
    if not isinstance(plugin, Plugin):
        raise ForgehandError("broken_plugin", f"{point.value}, in the group `{GROUP}`, is not a `Plugin`.")
    return plugin


async def run_mode(bench: Bench, keyword: str, plugin: Plugin, request: Request) -> tuple[Proposal, Any]:
    """What it said, and its data."""
    mode = plugin.mode
    submission = Proposal if mode.write else Reply
    if mode.output is not None:
        submission = create_model("Output", __base__=submission, output=(fitting(mode.output), ...))
    assignment = Assignment(
        keyword,
        mode.instructions,
        request.prompt(bench.room, "Do as your instructions say."),
        submission,
        request.paths,
        tools=mode.tool_names,
        more_tools=plugin.tools(bench),
        checks=bench.settings.implement.verify.commands if mode.write else (),
    )
    fields = (await bench.work(assignment)).submission.model_dump()
    return Proposal(**fields), fields.get("output")


def fitting(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    def check(value: Any) -> Any:
        if error := best_match(Draft202012Validator(schema).iter_errors(value)):
            raise ValueError(f"{error.json_path}: {error.message[:500]}")
        return value

    return Annotated[Any, AfterValidator(check), WithJsonSchema(schema)]
