"""Checks REST requests and replies against GitHub's OpenAPI description."""

import json
from functools import cache
from typing import Any

from jsonschema import Draft4Validator, validators

from tests.support.fakes.server import Request, Response, Route
from tests.support.npm import npm_file

_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@cache
def _description() -> Any:
    return json.loads(npm_file("@octokit/openapi", "24.0.0", "generated/api.github.com.json").read_bytes())


def _resolved(schema: Any) -> Any:
    while "$ref" in schema:
        section, name = schema["$ref"].split("/")[2:]
        schema = _description()["components"][section][name]
    return schema


def _nullable(keyword: str):
    def check(validator, value, instance, schema):
        if not (instance is None and schema.get("nullable")):
            yield from Draft4Validator.VALIDATORS[keyword](validator, value, instance, schema)

    return check


def _follow(validator, _, instance, schema):
    yield from validator.descend(instance, _resolved(schema))


_Validator = validators.extend(
    Draft4Validator,
    {"$ref": _follow, **{word: _nullable(word) for word in ("type", "enum", "oneOf", "anyOf", "allOf")}},
)


def _operation(route: Route) -> Any:
    return _description()["paths"][route.template.replace("*", "")][route.method.lower()]


def check_request(route: Route, request: Request) -> None:
    operation = _operation(route)
    parameters = {p["name"]: p for p in map(_resolved, operation.get("parameters", ()))}
    for name, text in (request.query | request.args).items():
        assert name in parameters, f"{name} is not a parameter"
        schema = _resolved(parameters[name]["schema"])
        _Validator(schema).validate(int(text) if schema.get("type") == "integer" else text)
    body = operation.get("requestBody")
    if request.body or (body and body.get("required")):
        schema = body["content"]["application/json"]["schema"]
        _Validator(schema).validate(request.json)
        _completed(request.json, schema)


def checked_reply(route: Route, response: Response) -> Response:
    """Handlers give the fields that matter. The other required ones are filled in, blank."""
    described = _operation(route)["responses"]
    if response.status >= 400:
        # The description lists few of the refusals that GitHub makes.
        return response
    assert str(response.status) in described, f"{response.status} is not a described status"
    if not isinstance(response.content, bytes | None):
        schema = _resolved(described[str(response.status)])["content"]["application/json"]["schema"]
        response.content = _completed(response.content, schema)
        _Validator(schema).validate(response.content)
    return response


def _completed(value: Any, schema: Any) -> Any:
    """Also refuses a field that the description does not know, which validation alone lets pass."""
    if not isinstance(value, dict | list):
        return value
    schema = _branch(value, _resolved(schema))
    if isinstance(value, list):
        return [_completed(item, schema["items"]) for item in value]
    properties = schema.get("properties", {})
    assert value.keys() <= properties.keys(), f"{value.keys() - properties.keys()} are not described"
    missing = (name for name in schema.get("required", ()) if name not in value)
    blanks = {name: _blank(properties[name]) if name in properties else None for name in missing}
    return blanks | {name: _completed(field, properties[name]) for name, field in value.items()}


def _branch(value: Any, schema: Any) -> Any:
    if "properties" in schema or "items" in schema:
        return schema
    if "allOf" in schema:
        parts = [_resolved(part) for part in schema["allOf"]]
        return {
            "properties": {name: field for part in parts for name, field in part["properties"].items()},
            "required": [name for part in parts for name in part.get("required", ())],
        }
    for option in schema.get("oneOf") or schema.get("anyOf") or ():
        option = _branch(value, _resolved(option))  # noqa: PLW2901
        if "items" in option if isinstance(value, list) else _fits(value, option.get("properties", {})):
            return option
    return schema


def _fits(value: dict[str, Any], properties: dict[str, Any]) -> bool:
    return all(
        name in properties and field in properties[name].get("enum", [field]) for name, field in value.items()
    )


def _blank(schema: Any) -> Any:
    schema = _resolved(schema)
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return _blank(options[0])
    return _BLANKS[schema["type"]] if schema.get("type") in _BLANKS else _completed({}, schema)
