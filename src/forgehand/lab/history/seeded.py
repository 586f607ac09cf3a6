"""The seeded defects and their clean twins, as commits of a temporary repository."""

import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from forgehand.lab.history.cases import Case, Defect
from forgehand.result import Record
from forgehand.vcs.git import Git


class Seed(Record):
    language: str
    message: str
    """Of both twins, so that it tells neither from the other."""
    summary: str
    before: dict[str, str]
    path: str
    replaces: str
    """The text of `path` that the change replaces, with `clean` or with `defective`."""
    clean: str
    defective: str
    faulty: str
    """The part of `defective` that is the defect."""

    def after(self, replacement: str) -> dict[str, str]:
        return self.before | {self.path: self.before[self.path].replace(self.replaces, replacement)}

    @property
    def defect(self) -> Defect:
        text = self.after(self.defective)[self.path]
        line = text.count("\n", 0, text.index(self.faulty, text.index(self.defective))) + 1
        return Defect(
            path=self.path, line=line, end_line=line + self.faulty.count("\n"), summary=self.summary
        )


def seeds() -> dict[str, Seed]:
    return {
        name: Seed(language=file.name.removesuffix(".toml"), **entry)
        for file in sorted((files(__package__) / "seeds").iterdir(), key=lambda file: file.name)
        for name, entry in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


@contextmanager
def seeded_cases(env: Mapping[str, str]) -> Iterator[tuple[list[Case], Path]]:
    """The cases, and the repository that holds them."""
    known = seeds()
    with tempfile.TemporaryDirectory(prefix="forgehand-") as folder:
        git = Git.at(Path(folder), env)
        git.run("init", "--template=")
        script = b"".join(commit for name, seed in known.items() for commit in _commits(name, seed))
        ids = git.text("fast-import", "--quiet", stdin=script).split()
        cases = [
            Case(
                id=name + suffix,
                language=seed.language,
                base=base,
                head=head,
                defects=defects,
                labels="model-written",
            )
            for (name, seed), base, bad, good in zip(
                known.items(), ids[::3], ids[1::3], ids[2::3], strict=True
            )
            for suffix, head, defects in (("", bad, (seed.defect,)), ("-twin", good, ()))
        ]
        yield cases, Path(folder)


def _commits(name: str, seed: Seed) -> Iterator[bytes]:
    """The base, the defective change and the clean one. Git answers each with its id."""
    versions = [
        ("Start", seed.before),
        *((seed.message, seed.after(text)) for text in (seed.defective, seed.clean)),
    ]
    for mark, (message, content) in enumerate(versions, 1):
        yield f"commit refs/seeds/{name}/{mark}\nmark :{mark}\n".encode()
        yield b"committer Author <author@example.com> 1700000000 +0000\n" + _data(message)
        yield b"from :1\n" if mark > 1 else b""
        yield from (f"M 100644 inline {path}\n".encode() + _data(text) for path, text in content.items())
        yield f"\nget-mark :{mark}\n".encode()


def _data(text: str) -> bytes:
    return b"data %d\n%b\n" % (len(text.encode()), text.encode())
