from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SyntaxProblem:
    line: int
    message: str
    certain: bool
    """False if the text may be right after all, in a dialect or a version that the parser does not know."""
