"""The cases file: a JSON list of changes, each with the defects that it is known to have."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from posixpath import normpath
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, StringConstraints, TypeAdapter, ValidationError, model_validator

from forgehand.failures import ForgehandError
from forgehand.result import Record

Certainty = Literal["sure", "likely", "possible"]
CERTAINTIES: tuple[Certainty, ...] = get_args(Certainty)
LinkKind = Literal["revert", "trailer", "mention", "blame"]
Located = Literal["lines", "names", "change"]
CommitId = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{7,64}$")]
_MAX_BYTES = 50_000_000


class Span(Record):
    """Lines at the case's head, from 1, inclusive."""

    path: Annotated[str, AfterValidator(normpath)]
    line: int = Field(ge=1)
    end_line: int

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.end_line < self.line:
            raise ValueError("end_line is before line")
        return self

    def distance(self, other: "Span") -> float:
        """0 if they overlap, 1 if they adjoin, and infinite between files."""
        gap = max(0, self.line - other.end_line, other.line - self.end_line)
        return gap if self.path == other.path else float("inf")


class Need(Span):
    symbol: str


class Defect(Span):
    summary: str = ""
    fixed_by: str | None = None
    needs: tuple[Need, ...] = ()
    also: tuple[Span, ...] = ()
    """Further places of the same defect."""
    link: LinkKind | None = None
    certainty: Certainty | None = None
    located: Located | None = None

    def nearest(self, other: Span) -> float:
        return min(place.distance(other) for place in (self, *self.also))


class Case(Record):
    id: str
    repo: str = ""
    language: str = ""
    base: CommitId
    head: CommitId
    files: int = 0
    changed_lines: int = 0
    defects: tuple[Defect, ...]
    labels: str | None = None
    """Where the labels come from, such as `mechanical`."""


def read_cases(path: Path) -> list[Case]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ForgehandError("invalid_cases", f"{path} is over {_MAX_BYTES // 1_000_000} MB.")
        cases = TypeAdapter(list[Case]).validate_json(content.decode("utf-8-sig"))
    except OSError as error:
        raise ForgehandError("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ForgehandError("unreadable_file", f"{path} is not UTF-8 text.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        raise ForgehandError("invalid_cases", f"{path}{where}: {first['msg']}.") from None
    if not cases:
        raise ForgehandError("invalid_cases", f"{path} holds no cases.")
    name, times = Counter(case.id for case in cases).most_common(1)[0]
    if times > 1:
        raise ForgehandError("invalid_cases", f"{path} has {times} cases with the id `{name}`.")
    return cases


def dump_cases(cases: Sequence[Case]) -> bytes:
    return TypeAdapter(Sequence[Case]).dump_json(cases, indent=2, exclude_none=True) + b"\n"
