"""Random changes, with git and the files themselves as the oracle."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from forgehand.vcs.change import decode, split_lines
from forgehand.vcs.local import local_change
from forgehand.vcs.patch import patch_change
from tests.support.repos import Repo

LINES = [
    b"a",
    b"b",
    b"def f():",
    b"",
    b" ",
    b"\x0c",
    b"c\r",
    b"\xe9",
    b"-- x",
    b"++ x",
    b"@@ -1 +1 @@",
    b"\\ No",
]
CONTENT = st.builds(
    lambda lines, end: b"\n".join(lines) + end,
    st.lists(st.sampled_from(LINES), max_size=25),
    st.sampled_from([b"\n", b""]),
)
NAMES = st.sampled_from(["a", "b c", "d/é", 'd/"q', "n\nl"])
EDITS = st.dictionaries(
    NAMES, st.none() | st.tuples(st.integers(0, 60), st.integers(0, 9), CONTENT), min_size=1
)


def edited(files, edits):
    result = {name: content for name, content in files.items() if edits.get(name, True)}
    for name, (at, cut, insert) in ((name, edit) for name, edit in edits.items() if edit):
        content = files.get(name, b"")
        result[name] = content[:at] + insert[:20] + content[at + cut :]
    return result


def replay(change, before):
    """The lines of every file, after applying the change's hunks by their numbers."""
    lines = {name: split_lines(decode(content)) for name, content in before.items()}
    moved = {file.old_path for file in change.files}
    result = {name: content for name, content in lines.items() if name not in moved}
    for file in change.files:
        old = lines.get(file.old_path, [])
        removed = {line.old for line in file.lines("-")}
        new = [text for number, text in enumerate(old, 1) if number not in removed]
        for line in file.lines("+"):
            new.insert(line.new - 1, line.text)
        for line in (line for hunk in file.hunks for line in hunk.lines):
            assert line.old is None or old[line.old - 1] == line.text
            assert line.new is None or new[line.new - 1] == line.text
        if file.status != "deleted":
            result[file.path] = new
    return result


@settings(
    derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.dictionaries(NAMES, CONTENT), EDITS, EDITS)
def test_every_way_of_reading_a_change_agrees(repo, before, first, second):
    middle = edited(before, first)
    after = edited(middle, second)
    with tempfile.TemporaryDirectory() as outside:
        work = Repo(Path(outside, "work"))
        start = work.commit("Start", before)
        work.commit("First", dict.fromkeys(before) | middle)
        work.write(dict.fromkeys(middle) | after)
        expected = {name: split_lines(decode(content)) for name, content in after.items()}
        with local_change(work.path, base=start) as change:
            assert replay(change, before) == expected
            assert {path: change.head.read(path) for path in change.head.paths()} == after
            files = change.files

        work.commit("Second")
        if not (patch := work.run("diff", start)):
            assert not files
            return
        with patch_change(patch, Path(outside)) as change:
            assert {file.path: file.hunks for file in change.files} == {
                file.path: file.hunks for file in files
            }
        series = work.run("format-patch", "--stdout", start)
        with patch_change(series, Path(outside)) as change:
            assert replay(change, before) == expected
        work.git("switch", "--detach", start)
        with patch_change(series, work.path) as change:
            assert change.files == files
            assert {path: change.head.read(path) for path in change.head.paths()} == after
