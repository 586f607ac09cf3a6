"""JSON Schemas as models read them best: short, and with no references."""

from functools import lru_cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


@lru_cache(maxsize=128)
def compact_schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    return _compact(schema, schema.get("$defs", {}))


def _compact(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        # A definition is out of reach inside itself, which ends a recursive one.
        others = {key: value for key, value in definitions.items() if key != name}
        return _compact(definitions.get(name, {"type": "object"}) | _without(schema, "$ref"), others)
    if "default" in schema and schema["default"] is None:
        # The field can be left out, which says all that `null` does.
        schema = _without(schema, "default")
        choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        if len(choices) == 1:
            return _compact(choices[0] | _without(schema, "anyOf"), definitions)
    compact = _without(schema, "title", "$defs", "discriminator")
    for key, value in compact.items():
        if key == "properties":
            compact[key] = {name: _compact(field, definitions) for name, field in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            compact[key] = [_compact(choice, definitions) for choice in value]
        elif key in ("items", "additionalProperties", "propertyNames") and isinstance(value, dict):
            compact[key] = _compact(value, definitions)
    return compact


def _without(schema: Schema, *keys: str) -> Schema:
    return {key: value for key, value in schema.items() if key not in keys}
