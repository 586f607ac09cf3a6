"""Look symbols up in a tree, and share the work among everything that asks about one change."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from threading import RLock

from forgehand.symbols.edits import Edit, describe, touched_lines
from forgehand.symbols.languages import BY_SUFFIX, declared_name, family_of
from forgehand.symbols.outline import Definition, outline
from forgehand.symbols.parsing import dialect, parse
from forgehand.symbols.python.skeleton import skeleton
from forgehand.symbols.words import WORD
from forgehand.vcs.change import Change, FileChange, Match, Tree, decode, split_lines
from forgehand.vcs.matches import MAX_LINES_PER_WORD

_MOST_FILES_PARSED_FOR_A_NAME = 50


@dataclass(frozen=True, slots=True)
class Snippet:
    path: str
    first_line: int
    last_line: int
    reason: str


@dataclass(frozen=True, slots=True)
class Parsed:
    definitions: tuple[Definition, ...] = ()
    clean: bool = False
    """Whether a grammar read the whole file without an error."""


class SymbolIndex:
    """Keeps each file's definitions, but no syntax tree and the text of only the last few files."""

    def __init__(self, tree: Tree, focus: Mapping[str, Sequence[int]] | None = None) -> None:
        """`focus` has the lines that matter in some files. What is local to functions elsewhere may be missed."""
        self._tree = tree
        self._focus = focus or {}
        self._parsed: dict[str, Parsed] = {}
        self._lock = RLock()
        self.text = lru_cache(maxsize=8)(self._read)
        self.exists = cache(lambda path: tree.read(path) is not None)
        self.lines = lru_cache(maxsize=8)(lambda path: split_lines(self.text(path)))

    def parsed(self, path: str) -> Parsed:
        with self._lock:
            if path not in self._parsed:
                self._parsed[path] = self._parse(path)
            return self._parsed[path]

    def definitions(self, name: str) -> Sequence[Snippet]:
        """Where a name is defined. `Owner.name` and `Owner::name` prefer that owner's."""
        *qualifiers, bare = WORD.findall(name) or [""]
        paths = sorted({match.path for match in self.uses(name) if seems_to_define(match, bare)})
        found = [
            (path, definition)
            for path in paths[:_MOST_FILES_PARSED_FOR_A_NAME]
            for definition in self.parsed(path).definitions
            if definition.name == bare
        ]
        owned = [(path, definition) for path, definition in found if [definition.owner] == qualifiers[-1:]]
        return [Snippet(path, each.first, each.last, f"defines {bare}") for path, each in owned or found]

    def uses(self, name: str) -> Sequence[Match]:
        """Lines of any text file that hold the last part of a name, its definitions included."""
        words = WORD.findall(name)[-1:]
        return sorted(self._tree.find_words(words)) if words else ()

    def _read(self, path: str) -> str:
        return decode(self._tree.read(path) or b"")

    def focused(self, path: str) -> str:
        is_narrowed = path in self._focus and family_of(path) == "python"
        return skeleton(self.text(path), self._focus[path]) if is_narrowed else self.text(path)

    def _parse(self, path: str) -> Parsed:
        if not family_of(path):
            return Parsed()
        parsed = self._outline(path, focused := self.focused(path))
        return parsed if parsed.clean or focused == self.text(path) else self._outline(path, self.text(path))

    def _outline(self, path: str, text: str) -> Parsed:
        source = text.encode()
        if (language := dialect(path, source)) and (root := parse(language, source)):
            return Parsed(outline(language, root, source), clean=not root.has_error)
        return Parsed()


class ChangeIndex:
    """Give evidence and every check the same files, and the head is searched once for them all."""

    def __init__(self, change: Change) -> None:
        self.change = change
        removed = {file.old_path: [line.old or 0 for line in file.lines("-")] for file in change.files}
        self.base = SymbolIndex(change.base, removed)
        self.head = SymbolIndex(change.head, {file.path: touched_lines(file) for file in change.files})
        self._edits: dict[str, Edit] = {}
        self._mentions: dict[str, list[Match]] = {}
        self._lock = RLock()

    def edits(self, files: Sequence[FileChange]) -> list[Edit]:
        """What the change does to the symbols of each text file."""
        with self._lock:
            for file in files:
                if file.kind == "text" and file.path not in self._edits:
                    self._edits[file.path] = describe(
                        file,
                        head=self.head.parsed(file.path).definitions,
                        base=lambda path: self.base.parsed(path).definitions,
                        large_change=len(self.change.files) > 25,
                    )
            return [self._edits[file.path] for file in files if file.kind == "text"]

    def mentions(self, files: Sequence[FileChange]) -> Mapping[str, Sequence[Match]]:
        """The lines of source code at the head that hold each of these files' `Edit.words`, in order."""
        with self._lock:
            if words := {word for edit in self.edits(files) for word in edit.words} - self._mentions.keys():
                found = _by_word(self.change.head.find_words(words, suffixes=BY_SUFFIX.keys()), words)
                # Lines past a word's quota are there only because of other words, and so of other files.
                self._mentions |= {word: sorted(found[word])[:MAX_LINES_PER_WORD] for word in words}
            return self._mentions


def seems_to_define(match: Match, name: str) -> bool:
    family = family_of(match.path)
    return family is not None and declared_name(match.text, family) == name


def _by_word(matches: Sequence[Match], words: Collection[str]) -> dict[str, list[Match]]:
    by_first_part = defaultdict(list)
    for word in words:
        by_first_part[WORD.findall(word)[0]].append(word)
    found = defaultdict(list)
    for match in matches:
        for part in by_first_part.keys() & WORD.findall(match.text):
            for word in by_first_part[part]:
                if word in match.text:
                    found[word].append(match)
    return found
