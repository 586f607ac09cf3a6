"""A tool's parameters as JSON Schema, and its arguments checked against that."""

import inspect
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from forgehand.lab.api import ToolError

_KINDS = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    NoneType: "null",
}


def definition(name: str, method: Callable[..., Any]) -> dict[str, Any]:
    hints, parameters = get_type_hints(method), inspect.signature(method).parameters
    schema = {
        "type": "object",
        "properties": {key: _schema(hints.get(key)) for key in parameters},
        "required": [key for key, parameter in parameters.items() if parameter.default is parameter.empty],
    }
    return {"name": name, "description": inspect.getdoc(method) or "", "parameters": schema}


def check_arguments(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> None:
    """Wrong arguments are the agent's doing, so they must not crash the world."""
    if missing := [name for name in schema["required"] if name not in arguments]:
        raise ToolError(f"The argument `{missing[0]}` is missing.")
    for name, value in arguments.items():
        if name not in schema["properties"]:
            raise ToolError(f"There is no argument `{name}`.")
        if not _fits(value, schema["properties"][name]):
            raise ToolError(f"The argument `{name}` should fit {schema['properties'][name]}.")


def _schema(hint: Any) -> dict[str, Any]:
    origin, members = get_origin(hint) or hint, get_args(hint)
    if origin is Literal:
        return {"enum": list(members)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(member) for member in members]}
    if origin is list:
        return {"type": "array", "items": _schema(members[0]) if members else {}}
    return {"type": _KINDS[origin]} if origin in _KINDS else {}


def _fits(value: Any, schema: Mapping[str, Any]) -> bool:
    if "enum" in schema:
        return value in schema["enum"]
    if "anyOf" in schema:
        return any(_fits(value, option) for option in schema["anyOf"])
    kind = _KINDS[type(value)]
    if schema.get("type", kind) not in (kind, "number" if kind == "integer" else kind):
        return False
    return "items" not in schema or all(_fits(item, schema["items"]) for item in value)
