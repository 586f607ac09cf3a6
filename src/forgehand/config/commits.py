"""The settings of forgehand's commits, and of the other repositories that it may read."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from forgehand.config.fields import OneOrMany, Section


def _fit_for_git(value: str) -> str:
    if not value.strip() or not value.isprintable() or {"<", ">"} & set(value):
        raise ValueError("should be one line, without < or >")
    return value.strip()


def _repository_name(value: str) -> str:
    parts = value.strip().strip("/").removesuffix(".git").split("/")
    if any(not part.strip(".") or not re.fullmatch(r"[\w.-]+", part) for part in parts):
        raise ValueError("should be a repository on the same forge, as owner/name or name")
    return "/".join(parts)


class Identity(Section):
    name: Annotated[str, AfterValidator(_fit_for_git)] = Field(
        "forgehand", description="The author and committer of forgehand's commits."
    )
    email: Annotated[str, AfterValidator(_fit_for_git)] = Field(
        "forgehand@noreply.invalid", description="Their address. Use the bot account's to link commits to it."
    )


class Repos(Section):
    read: Annotated[tuple[Annotated[str, AfterValidator(_repository_name)], ...], OneOrMany] = Field(
        (), description="Other repositories on the same forge that the agent may read, as `owner/name`."
    )
