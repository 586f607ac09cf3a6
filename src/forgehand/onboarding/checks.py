"""One line of `doctor`'s report, and how examinations become such lines."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from forgehand.failures import ForgehandError

Status = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Status
    detail: str
    fix: str = ""

    @classmethod
    def of(cls, name: str, error: ForgehandError, status: Status = "failed") -> Self:
        return cls(name, status, error.message, error.next_step)


Examination = Callable[[], AsyncIterator[Check]]


async def examine(examinations: Mapping[str, Examination]) -> list[Check]:
    """Run them all at once. One that raises a ForgehandError ends with a failed line under its name."""

    async def lines(name: str, examination: Examination) -> list[Check]:
        found = []
        try:
            async for check in examination():
                found.append(check)
        except ForgehandError as error:
            found.append(Check.of(name, error))
        return found

    groups = await asyncio.gather(*(lines(*named) for named in examinations.items()))
    return [check for group in groups for check in group]
