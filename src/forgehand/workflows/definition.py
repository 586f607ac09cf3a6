"""What a workflow's file holds."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from forgehand.config.custom import valid_schema
from forgehand.config.fields import AnyCase, ModelName, Section, Texts
from forgehand.config.workflows import Autonomy

Kind = Literal["intent", "plan", "build", "test", "review", "document", "deploy", "monitor", "custom"]
WRITING: tuple[Kind, ...] = ("build", "document")
CONVERSING: tuple[Kind, ...] = ("intent", "plan", "custom", *WRITING)
END = "end"
NAME = r"[a-z][a-z0-9_-]{0,39}"
PLACEHOLDER = re.compile(r"\{\{\s*([\w-]+)\s*\}\}")

Name = Annotated[str, Field(pattern=f"^{NAME}$"), AnyCase]


class Tools(Section):
    allow: Texts | None = None
    deny: Texts = ()


class Gate(Section):
    commands: Texts = ()
    json_schema: Annotated[dict[str, Any], AfterValidator(valid_schema)] | None = Field(None, alias="schema")


class Phase(Section):
    name: Name
    kind: Annotated[Kind, AnyCase]
    prompt: str | None = None
    model: ModelName | None = None
    tools: Tools = Field(default_factory=Tools)
    needs: Texts | None = None
    """The phases whose artifacts it is given. None gives all."""
    gate: Gate = Field(default_factory=Gate)
    scope: Annotated[Literal["disclose", "send_back"], AnyCase] = "disclose"
    approval: bool = False
    next: Name | None = None
    on_failure: Name | None = None
    max_retries: int = Field(3, ge=0, le=20)

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, phase: object) -> object:
        """`plan` is short for `{name: plan, kind: plan}`."""
        fields = {"name": phase} if isinstance(phase, str) else phase
        if isinstance(fields, dict) and (name := str(fields.get("name")).lower()) in get_args(Kind):
            return {"kind": name, **fields}
        return fields

    @property
    def retry_at(self) -> str | None:
        """A phase that a model works can mend its own failure."""
        return self.on_failure or (self.name if self.kind in CONVERSING else None)


class Limits(Section):
    timeout_minutes: float | None = Field(None, gt=0)
    max_cost_usd: float | None = Field(None, gt=0)


class Workflow(Section):
    description: str = ""
    autonomy: Autonomy = "full"
    limits: Limits = Field(default_factory=Limits)
    phases: list[Phase] = Field(min_length=1, max_length=50)

    @property
    def names(self) -> list[str]:
        return [phase.name for phase in self.phases]

    @property
    def writes(self) -> bool:
        return any(phase.kind in WRITING for phase in self.phases)

    def phase(self, name: str) -> Phase:
        return self.phases[self.names.index(name)]

    def following(self, phase: Phase) -> str:
        return phase.next or [*self.names, END][self.names.index(phase.name) + 1]

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        from forgehand.workflows.validation import problems

        errors = [
            InitErrorDetails(
                type=PydanticCustomError("workflow", "{said}", {"said": said}),
                loc=("phases", *at),
                input=None,
            )
            for at, said in problems(self)
        ]
        if errors:
            raise ValidationError.from_exception_data("Workflow", errors)
        return self
