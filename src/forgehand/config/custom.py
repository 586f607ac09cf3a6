"""Modes that a team defines for itself."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from forgehand.config.fields import OneOrMany, Section

ReadingTool = Literal["read_file", "search", "list_files", "find_symbol", "blame", "read_skill"]
EditingTool = Literal["write_file", "edit_file", "delete_file", "update_branch"]
ToolName = Literal[ReadingTool, "run", EditingTool]
_RESERVED = (
    "review",
    "implement",
    "remember",
    "mention",
    "round",
    "ask",
    "workflow",
    "approve",
    "resume",
    "custom",
)


def is_free_keyword(word: str) -> bool:
    return re.fullmatch(r"[a-z][a-z0-9_-]*", word) is not None and word not in _RESERVED


def _keywords(modes: dict[str, "CustomMode"]) -> dict[str, "CustomMode"]:
    if wrong := [word for word in modes if not is_free_keyword(word.lower())]:
        raise ValueError(f"has `{wrong[0]}`, but a keyword is one word that forgehand does not use itself")
    return {word.lower(): mode for word, mode in modes.items()}


def valid_schema(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"is not a JSON Schema: {error.message}") from None
    if _has_reference(schema):
        raise ValueError("should hold no `$ref`: repeat the part, or use a YAML alias")
    return schema


def _has_reference(node: object) -> bool:
    if isinstance(node, dict):
        return "$ref" in node or "$dynamicRef" in node or any(map(_has_reference, node.values()))
    return isinstance(node, list) and any(map(_has_reference, node))


class CustomMode(Section):
    instructions: str = Field(min_length=1, description="What the model is to do.")
    tools: Annotated[tuple[ToolName, ...], OneOrMany] | None = Field(
        None, description="Its tools. Unset gives those that read, and with `write` all of them."
    )
    output: Annotated[dict[str, Any], AfterValidator(valid_schema)] | None = Field(
        None, description="A JSON Schema for the data that it returns beside its summary."
    )
    write: bool = Field(False, description="Whether its edits are committed, when a writer starts it.")

    @property
    def tool_names(self) -> tuple[str, ...]:
        return get_args(ToolName if self.write else ReadingTool) if self.tools is None else self.tools

    @model_validator(mode="after")
    def _edits_need_write(self) -> Self:
        if not self.write and (editing := set(self.tools or ()) & set(get_args(EditingTool))):
            raise ValueError(f"lists `{min(editing)}`, which needs `write: true`")
        return self


CustomModes = Annotated[dict[str, CustomMode], AfterValidator(_keywords)]
