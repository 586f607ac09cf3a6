import pytest

from forgehand.review.checks import syntax
from tests.support.changes import findings_of

MODULE = "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        a = 1\n        return a\n"


def places(before, edits, **options):
    return [(each.severity, each.side, each.line) for each in findings_of(syntax, before, edits, **options)]


def test_reports_a_file_that_the_change_broke():
    [finding] = findings_of(syntax, {"a.json": '{\n"a": 1\n}\n'}, {"a.json": ("1", "1,")})
    assert (finding.path, finding.line, finding.severity) == ("a.json", 2, "blocker")
    assert finding.source == "check:syntax"


@pytest.mark.parametrize("edit", [("        return a", "          return a"), ("return a", "break")])
def test_python_is_held_to_the_compiler_and_not_only_the_grammar(edit):
    assert places({"a.py": MODULE}, {"a.py": edit}) == [("blocker", "new", 7)]


def test_a_deleted_python_body_is_reported():
    assert places({"a.py": MODULE}, {"a.py": ("        return 1\n", "")}) == [("blocker", "old", 3)]


def test_a_deleted_bracket_is_pinned_to_the_old_side():
    before = {"a.go": "package a\n\nfunc f() {\n\tg()\n}\n"}
    assert places(before, {"a.go": ("}\n", "")}) == [("blocker", "old", 5)]


@pytest.mark.parametrize(
    ("path", "text"),
    [("A.java", "class A {\n  int a = 1;\n}\n"), ("a.c", "void f() {\n  a = 1;\n  g();\n}\n")],
)
def test_an_error_that_only_a_grammar_sees_does_not_block(path, text):
    assert places({path: text}, {path: ("1;", "1")}) == [("minor", "new", 2)]


def test_a_file_that_was_already_broken_is_left_alone():
    assert not places({"a.py": "def f(:\n    a = 1\n"}, {"a.py": ("1", "2")})


@pytest.mark.parametrize("path", ["testdata/a.json", "src/__fixtures__/a.json", "tests/invalid_input.json"])
def test_files_that_are_broken_on_purpose_are_left_alone(path):
    assert not places({}, {path: "{"})


@pytest.mark.parametrize("path", ["tests/test_errors.py", "tests/test_syntax.py"])
def test_a_test_about_errors_must_still_parse(path):
    assert places({path: "a = 1\n"}, {path: "a = (\n"})


@pytest.mark.parametrize(
    "body", ["#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n", "  FOR_EACH(a, struct b) g(a) END\n"]
)
def test_the_preprocessor_raises_no_alarm(body):
    assert not places({"a.c": "void f() {\n  g();\n}\n"}, {"a.c": ("  g();\n", body)})


def test_a_patch_without_its_repository_is_judged_on_added_files_only():
    findings = findings_of(
        syntax, {"a.py": "a = 1\n"}, {"a.py": "a = (\n", "b.py": "b = (\n"}, whole_files=False
    )
    assert [finding.path for finding in findings] == ["b.py"]
