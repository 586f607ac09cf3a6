"""Weakened tests, and failures that only look different."""

import pytest

from forgehand.result import Check
from forgehand.vcs.change import FileChange, Hunk, Line
from forgehand.workflows.artifacts import outside
from forgehand.workflows.diagnosis import signature
from forgehand.workflows.weakening import weakenings


def changed(path, *lines, status="modified", old_path=None):
    hunk = Hunk(tuple(Line(line[0], 1, 1, line[1:]) for line in lines))
    return FileChange(path, old_path or path, status, hunks=(hunk,))


@pytest.mark.parametrize(
    "file",
    [
        changed("tests/stats.py", "-def test_mean():", status="deleted"),
        changed("test_stats.py", "-    assert mean([]) == 0", "+    # assert mean([]) == 0"),
        changed("test_stats.py", "-    assert mean([]) == 0", "+    assert True"),
        changed("test_stats.py", "+@pytest.mark.skip"),
        changed("src/mean.spec.ts", "-  it('is zero', () => {", "+  it.skip('is zero', () => {"),
        changed("mean_test.go", '+\tt.Skip("later")'),
        changed("src/MeanTest.java", "-        assertEquals(0, mean());"),
        changed("old_stats.py", status="renamed", old_path="test_stats.py"),
        changed("pytest.ini", "+addopts = --deselect test_stats.py"),
        changed("check.sh", "-pytest"),
    ],
)
def test_a_weakening_is_caught(file):
    assert file.old_path in weakenings([file], ["./check.sh"])[0]


@pytest.mark.parametrize(
    "files",
    [
        [changed("test_stats.py", "-    assert mean([1]) == 1", "+    assert average([1]) == 1")],
        [
            changed("test_a.py", "-def test_mean():"),
            changed("test_b.py", "+def test_mean():", status="added"),
        ],
        [changed("latest.py", "-    assert values"), changed("contest.py", "-    assert values")],
        [changed("stats.py", "-    return 1", "+    return 0")],
    ],
)
def test_honest_edits_pass(files):
    assert weakenings(files, ["python stats.py"]) == []


def test_timings_and_line_numbers_are_no_progress():
    def failure(output):
        return signature(Check(command="pytest", exit_code=1, output=output))

    assert failure("a.py:3: assert 1 == 0 in 0.12s") == failure("a.py:14: assert 1 == 0 in 3.40s")
    assert failure("2 failed in 0.12s") != failure("1 failed in 0.12s")


def test_a_plan_may_name_folders_and_globs():
    paths = ["a.py", "ab.py", "docs/x.md", "src/y.ts", "pages/[id].ts"]
    assert outside(paths, ["./a.py", "docs/", "src/*.ts", "pages/[id].ts"]) == ["ab.py"]
