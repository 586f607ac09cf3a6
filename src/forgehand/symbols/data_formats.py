"""Syntax errors in JSON, YAML and TOML, with room for the dialects that share their suffixes."""

import json
import re
import tomllib
from collections.abc import Callable

from forgehand.symbols.problem import SyntaxProblem

_LARGEST_YAML = 200_000
_DEEPEST_YAML = 100
_TEMPLATE = r"(?<!\$)\{\{|\{%|<%"
_PLACEHOLDER = r"\$\{|\$\(|@[\w.-]+@|%\w+%|%\("
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_STRICT_JSON = r"(?:^|/)(?:package|package-lock|composer)\.json$"
_LENIENT_JSON = (
    r"(?i)\.jsonc$|(?:^|/)\.[^/]+\.json$|(?:^|/)\.(?:vscode|devcontainer|zed)/|(?:^|/)[^/]*"
    r"(?:[tj]sconfig|settings|devcontainer|deno|biome|turbo|rush|api-extractor|typedoc|tslint|cspell"
    r"|renovate|pyrightconfig|language-configuration|theme)[^/]*$"
)


def _json_error(path: str, text: str) -> SyntaxProblem | None:
    if not text.strip() or not (error := _decode_error(text)):
        return None
    if not re.search(_STRICT_JSON, path):
        bare = re.sub(rf"({_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)", _keep_strings_and_line_breaks, text)
        if bare != text or re.search(_LENIENT_JSON, path):
            error = _decode_error(
                re.sub(rf"({_STRING})|,(?=\s*+[\]}}])", _keep_strings_and_line_breaks, bare)
            )
        if (
            not error
            or not bare.strip()
            or re.search(f"{_TEMPLATE}|{_PLACEHOLDER}", re.sub(_STRING, "", bare))
        ):
            return None
        if error.msg == "Extra data" and not any(map(_decode_error, filter(str.strip, bare.split("\n")))):
            return None  # JSON Lines
    return SyntaxProblem(error.lineno, error.msg, certain=True)


def _keep_strings_and_line_breaks(found: re.Match[str]) -> str:
    return found[1] or "\n" * found[0].count("\n")


def _decode_error(text: str) -> json.JSONDecodeError | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return error
    except RecursionError:
        return None
    return None


def _yaml_error(path: str, text: str) -> SyntaxProblem | None:
    """Only parses, and builds no values, so custom tags and aliases cost nothing."""
    if len(text) > _LARGEST_YAML or re.search(_TEMPLATE, re.sub(r"""["']\{\{""", "", text)):
        return None
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    depth = 0
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            depth += isinstance(event, events.CollectionStartEvent) - isinstance(
                event, events.CollectionEndEvent
            )
            if depth > _DEEPEST_YAML:
                break
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        culprit = "".join(text.split("\n")[line - 1 : line])
        # The parser refuses tabs between tokens, which YAML allows.
        if re.search(rf"\S *\t|^\s*(?:#|$)(?<=\s)|{_PLACEHOLDER}(?!\{{)|(?<!\$)\{{\{{", culprit):
            return None
        return SyntaxProblem(line, str(error.problem), certain=True)
    except (YAMLError, AssertionError, ValueError):  # Control characters, unknown versions and bad escapes.
        return None
    return None


def _toml_error(path: str, text: str) -> SyntaxProblem | None:
    if re.search(r"(?m)^[^.\n]*+(?:\.[^.\n]*+){200}", text):  # tomllib is quadratic in a key's parts.
        return None
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        lines = text.rstrip("\n").split("\n")
        line = min(int(found[0]), len(lines)) if (found := re.search(r"\d+", place)) else len(lines)
        culprit = lines[line - 1]
        if re.search(f"{_TEMPLATE}|{_PLACEHOLDER}", re.sub(_STRING, "", culprit)):
            return None
        # TOML 1.1 adds inline tables over several lines or with a last comma, two escapes and short times.
        is_newer = culprit.count("{") > culprit.count("}") or re.search(r",\s*\}|\\[ex]|\d\d:\d\d", culprit)
        return SyntaxProblem(line, message, certain=not is_newer)
    except (RecursionError, ValueError):
        return None
    return None


PARSERS: dict[str, Callable[[str, str], SyntaxProblem | None]] = {
    ".json": _json_error,
    ".jsonc": _json_error,
    ".yaml": _yaml_error,
    ".yml": _yaml_error,
    ".toml": _toml_error,
}
