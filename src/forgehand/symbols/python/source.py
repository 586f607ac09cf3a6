"""Python's own parser, kept quiet. Nothing here runs the code."""

import ast
import warnings

_FILENAME = "<reviewed code>"
# `catch_warnings` would be tidier, but is not safe across threads.
warnings.filterwarnings("ignore", module=_FILENAME)


def compile_only(text: str) -> None:
    compile(text, _FILENAME, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def parse(text: str) -> ast.Module:
    """An empty module if this Python cannot read the text."""
    try:
        return ast.parse(text, _FILENAME)
    except (SyntaxError, RecursionError, MemoryError, ValueError):
        return ast.Module([], [])
