"""Who owns a file, by a CODEOWNERS file."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pathspec import GitIgnoreSpec
from pydantic_core import SchemaError, SchemaValidator, core_schema

from forgehand.channels.announcement import ReadFile
from forgehand.forges.records import ForgeKind
from forgehand.vcs.change import decode, split_lines

_PLACES = {
    "github": (".github/", "", "docs/"),
    "gitlab": ("", "docs/", ".gitlab/"),
    "gitea": ("", "docs/", ".gitea/"),
    "forgejo": ("", "docs/", ".gitea/", ".forgejo/"),
}
_WORD = re.compile(r"(?:\\.|[^\s\\#])++|#.*")
_SECTION = re.compile(r"\s*\^?\[[^]]+](?:\[\d+])?(?=\s|$)")


async def read_codeowners(read: ReadFile, kind: ForgeKind) -> str:
    for place in _PLACES[kind]:
        if (content := await read(f"{place}CODEOWNERS")) is not None:
            return decode(content)
    return ""


def owners(codeowners: str, path: str, kind: ForgeKind) -> list[str]:
    """The logins of a file's owners. Teams and email addresses cannot be assigned, and are left out."""
    rules = list(_rules(codeowners, has_sections=kind == "gitlab"))
    if kind in ("gitea", "forgejo"):
        names = [name for pattern, names in rules if _matches_expression(pattern, path) for name in names]
    else:
        names = next((names for pattern, names in reversed(rules) if _matches_glob(pattern, path)), [])
    return [name[1:] for name in names if re.fullmatch(r"@[\w.-]+", name)]


def _rules(codeowners: str, *, has_sections: bool) -> Iterator[tuple[str, list[str]]]:
    of_section: list[str] = []
    for line in split_lines(codeowners):
        if has_sections and (section := _SECTION.match(line)):
            of_section = line[section.end() :].split()
        elif words := [word for word in _WORD.findall(line) if not word.startswith("#")]:
            yield words[0], words[1:] or of_section


def _matches_glob(pattern: str, path: str) -> bool:
    with suppress(ValueError, re.error):
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    return False


def _matches_expression(pattern: str, path: str) -> bool:
    """Gitea's rules are regular expressions. Like Gitea's engine, pydantic's takes linear time on any."""
    expression = re.sub(r"\\(.)", r"\1", pattern.removeprefix("!"))
    with suppress(SchemaError):
        matches = SchemaValidator(core_schema.str_schema(pattern=f"^{expression}$")).isinstance_python(path)
        return matches != pattern.startswith("!")
    return False
