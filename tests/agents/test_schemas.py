from typing import Literal

from pydantic import BaseModel, Field

from forgehand.agents.schemas import compact_schema


class Node(BaseModel):
    title: Literal["a", "b"]
    line: int | None = Field(None, description="Where.")
    children: list["Node"]


def test_a_schema_has_no_references_titles_or_needless_nulls():
    assert compact_schema(Node) == {
        "type": "object",
        "required": ["title", "children"],
        "properties": {
            "title": {"type": "string", "enum": ["a", "b"]},
            "line": {"type": "integer", "description": "Where."},
            "children": {"type": "array", "items": {"type": "object"}},
        },
    }
