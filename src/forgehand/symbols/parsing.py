"""Run tree-sitter within bounds, loading each grammar and query on first use."""

import re
import time
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from forgehand.symbols.hazards import is_hazardous
from forgehand.symbols.languages import CPP, LONGEST_LINE, C, Language, language_of

LARGEST_FILE = 1_000_000
DEEPEST_NODE = 200
_PATIENCE_SECONDS = 2
_MOST_LOOSE_TOKENS = 3000
_CHUNK = 2048
_ONLY_IN_CPP = rb"(?m)^\s{0,8}(?:class \w|namespace\b|template ?<|public:)"


def dialect(path: str, source: bytes) -> Language | None:
    """The language to parse a file as. None if it has no grammar, or is too large or minified."""
    if len(source) > LARGEST_FILE or len(source) > LONGEST_LINE * (source.count(b"\n") + 10):
        return None
    language = language_of(path)
    return CPP if language is C and path.endswith(".h") and re.search(_ONLY_IN_CPP, source) else language


def parse(language: Language, source: bytes) -> Node | None:
    """The root of the syntax tree. None if the text is beyond the grammar, or takes it too long."""
    if is_hazardous(language.family, source):
        return None
    deadline = time.thread_time() + _PATIENCE_SECONDS

    def read(offset: int, _: object) -> bytes:
        return source[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

    tree = tree_sitter.Parser(_grammar(language)).parse(read)
    root = tree.root_node
    # A query takes quadratic time over the loose tokens of a text that is not in this language at all.
    is_noise = root.has_error and any(
        node.is_error and node.child_count > _MOST_LOOSE_TOKENS for node in broken_nodes(root)
    )
    return None if is_noise or time.thread_time() >= deadline else root


def captures(language: Language, root: Node) -> dict[str, list[Node]]:
    cursor = tree_sitter.QueryCursor(_query(language))
    cursor.set_max_start_depth(DEEPEST_NODE)
    return cursor.captures(root)


def broken_nodes(root: Node) -> Iterator[Node]:
    """Nodes that are or hold an error, in source order."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += (child for child in reversed(node.children) if child.has_error)


def text_of(node: Node, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column else max(row, first_line(node))


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    wheel = import_module(f"tree_sitter_{language.grammar}")
    return tree_sitter.Language(getattr(wheel, language.entry_point)())


@cache
def _query(language: Language) -> tree_sitter.Query:
    # Patterns name bare node types where they can: with children they take up to 20 times as long to compile.
    files = (Path(__file__).with_name("queries") / f"{name}.scm" for name in language.queries)
    return tree_sitter.Query(_grammar(language), "".join(file.read_text() for file in files))
