"""Checks a request against the parameters that GitLab documents. The real one ignores unknown ones."""

from typing import Any

from tests.support.fakes.server import Request, Route

PAGING = {"page?": str, "per_page?": str}
_RANGE_END = {"line_code": str, "type": ("new", "old"), "old_line?": int, "new_line?": int}
POSITION = {
    "position_type": ("text",),
    **dict.fromkeys(("base_sha", "start_sha", "head_sha", "old_path", "new_path"), str),
    "old_line?": int,
    "new_line?": int,
    "line_range?": {"start": _RANGE_END, "end": _RANGE_END},
}


def check_request(route: Route, request: Request) -> None:
    _check("the request", request.query | request.json, route.rules.get("takes", {}))


def _check(name: str, value: Any, shape: Any) -> None:
    """A shape is a type, a tuple of allowed values, or shapes by name, with `?` after the optional ones."""
    if isinstance(shape, dict):
        fields = {key.removesuffix("?"): field for key, field in shape.items()}
        required = {key for key in shape if not key.endswith("?")}
        assert required <= value.keys() <= fields.keys(), f"{name} has {[*value]}, but takes {[*shape]}"
        for key, field in value.items():
            _check(key, field, fields[key])
    else:
        assert value in shape if isinstance(shape, tuple) else type(value) is shape, f"{name} is {value!r}"
