"""Templates that an operator writes: Jinja in a sandbox, with bounded output."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment

MAX_OUTPUT = 200_000
_FILTERS = (
    "capitalize default first groupby join last length list lower map reject rejectattr replace reverse round "
    "select selectattr sort title trim truncate unique upper"
)
_FINDING = dict.fromkeys(
    ("severity", "icon", "category", "title", "body", "suggestion", "path", "location", "url"), "text"
) | {"line": 1, "blocks": True}
_RUN = dict.fromkeys(
    ("id", "mode", "status", "verdict", "headline", "summary", "failure", "workspace", "trigger", "target_kind",
     "title", "url", "report_url", "author", "branch", "revision", "coverage", "spending"),
    "text",
) | {"notes": ["text"], "findings": [_FINDING], "omitted_findings": 1}  # fmt: skip
SAMPLES: Mapping[str, Mapping[str, object]] = {"summary": _RUN, "problem": _RUN | {"finding": _FINDING}}
"""The variables of each template, with values to try it on."""


class _Sandbox(SandboxedEnvironment):
    # Each of these can build a huge value in one step.
    intercepted_binops = frozenset({"*", "**", "%"})

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or not all(isinstance(side, int | float) for side in (left, right)):
            raise TemplateError(f"`{operator}` is not available for these values")
        return super().call_binop(context, operator, left, right)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_method = callable(value) and isinstance(obj, str | int | list | dict)
        return not is_method and super().is_safe_attribute(obj, attr, value)


@cache
def _sandbox() -> _Sandbox:
    sandbox = _Sandbox(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    sandbox.globals.clear()
    sandbox.filters = {name: sandbox.filters[name] for name in _FILTERS.split()}
    return sandbox


@lru_cache(maxsize=64)
def _compiled(source: str) -> Template:
    return _sandbox().from_string(source)


def render_override(source: str, values: Mapping[str, object]) -> str:
    """At most MAX_OUTPUT characters. Whatever is wrong with the template is a ValueError."""
    parts, size = [], 0
    try:
        for part in _compiled(source).generate(values):
            parts.append(part)
            size += len(part)
            if size > MAX_OUTPUT:
                break
    except (TemplateError, ArithmeticError, TypeError, ValueError, AssertionError, RecursionError) as error:
        raise ValueError(f"is not a working template: {str(error).rstrip('.')}") from None
    return "".join(parts)[:MAX_OUTPUT].strip()


def check_override(source: str, name: str) -> None:
    """Names are looked up without running it too, since a trial takes only one side of each branch."""
    from jinja2.meta import find_undeclared_variables

    render_override(source, SAMPLES[name])
    if unknown := find_undeclared_variables(_sandbox().parse(source)) - SAMPLES[name].keys():
        raise ValueError(f"is not a working template: '{min(unknown)}' is undefined")
