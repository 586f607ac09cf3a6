"""The instructions that a repository gives to agents, in its root and nested files."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from forgehand.config.files import INSTRUCTION_FILES
from forgehand.secrets.masking import mask
from forgehand.vcs.change import Tree, decode, split_lines


class Guidance:
    def __init__(self, trusted: Tree) -> None:
        self._tree = trusted
        self._by_directory: dict[PurePosixPath, dict[str, str]] = {}

    def for_paths(self, paths: Iterable[str]) -> dict[str, str]:
        """The text of each file that applies, by its path, the root's first."""
        directories = {parent for path in paths for parent in PurePosixPath(path).parents}
        names_by_text: dict[str, str] = {}  # One file is often a link to the other.
        for directory in sorted(directories | {PurePosixPath()}):
            for name, text in self._in(directory).items():
                names_by_text.setdefault(text, name)
        return {name: text for text, name in names_by_text.items()}

    def _in(self, directory: PurePosixPath) -> dict[str, str]:
        if directory not in self._by_directory:
            contents = {
                path: self._tree.read(path) for path in (str(directory / n) for n in INSTRUCTION_FILES)
            }
            self._by_directory[directory] = {
                path: mask("\n".join(split_lines(decode(content))).strip())
                for path, content in contents.items()
                if content
            }
        return self._by_directory[directory]
