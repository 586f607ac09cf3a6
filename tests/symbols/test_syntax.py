import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.symbols.index import SymbolIndex
from forgehand.symbols.languages import BY_SUFFIX
from forgehand.symbols.syntax import first_error, new_error
from forgehand.vcs.memory import MemoryTree

SUFFIXES = [".py", ".js", ".ts", ".go", ".rs", ".java", ".c", ".cpp", ".cs", ".rb", ".json", ".yml", ".toml"]


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.py", "x = 1\ndef f(:\n", 2),
        ("a.py", "def f():\n    a = 1\n      b = 2\n", 3),
        ("a.py", "x = 1\nreturn x\n", 2),
        ("a.py", "x = 1\nprint(f'{x}'\n", 2),
        ("a.py", "x = 1\nif x == f'{x}'\n    pass\n", 2),
        ("a.json", '{\n"a": 1,\n}\n', 3),
        ("package.json", '{\n// no\n"a": 1}', 2),
        ("tsconfig.json", '{\n/* a\nb */\n"a": 1\n"b": 2}', 5),
        ("a.yml", "a: 1\n---\nb: 1\n c: 2\n", 4),
        ("a.yml", "run: ${{ x }}\nb: c: d\n", 2),
        ("a.yml", "a:\n\tb: 1\n", 2),
        ("a.toml", "a = 1\na = 2\n", 2),
    ],
)
def test_names_the_line_of_a_certain_error(path, text, line):
    problem = first_error(path, text)
    assert (problem.line, problem.certain) == (line, True)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.jsx", "function f() {\n  return <a/>;\n"),
        ("a.ts", "function f(a: number {\n}\n"),
        ("a.go", "package a\nfunc f() {\n"),
        ("a.rs", "fn f() {}\n}\n"),
        ("A.java", "class A {\n  void f() {\n}\n"),
        ("a.c", "int f(void) {\n  if (a) {\n}\n"),
        ("a.cpp", "int f() {\n  g(1;\n}\n"),
        ("A.cs", "class A {\n  void F() {\n}\n"),
        ("a.rb", "def f\n  g(1\nend\n"),
    ],
)
def test_an_unpaired_bracket_is_certain(path, text):
    assert first_error(path, text).certain


@pytest.mark.parametrize(
    ("path", "text"),
    [("A.java", "class A { int a = 1 }"), ("a.rb", "def f\n"), ("a.toml", "a = {\n  b = ,\n}\n")],
)
def test_what_may_be_newer_syntax_is_not_certain(path, text):
    assert not first_error(path, text).certain


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.txt", "def f(:"),
        ("a.py", "\ufeffx = 1\r\nawait y\r\n"),
        ("a.py", "type Pair[T] = tuple[T, T]\ndef f[T](a: T): ...\n"),
        ("a.py", "x = f'{y['a']}'\n"),
        ("a.py", "x = f'{\n    y\n}'\n"),
        ("a.py", "x = t'{y}'\ntry: ...\nexcept A, B: ...\n"),
        ("a.js", "// @flow\nfunction f(a: ?string) {}\n"),
        ("a.json", ""),
        ("a.json", '{\n// why\n"url": "http://a/*b",\n}'),
        ("tsconfig.base.json", '{"a": [1,],}'),
        ("a.json", '{"a": 1}\n{"a": 2}\n'),
        ("a.json", '{"a": {{ value }}}'),
        ("a.json", "[" + "1" * 5000 + "]"),
        ("a.yaml", "a: !Ref b\nc: !!python/object:d {}\n---\n- *e\n"),
        ("a.yaml", "{{- if .Values.a }}\na: {{ .Values.a | quote }}\n{{- end }}\n"),
        ("a.yaml", "a:\tb\n"),
        ("application.yml", "version: @project.version@\n"),
        ("a.toml", "name = {{ name }}\n"),
    ],
)
def test_accepts_dialects_templates_and_newer_syntax(path, text):
    assert first_error(path, text) is None


def test_only_an_error_that_the_edit_made_is_new():
    refused = "int f(void) { EACH(a, struct b) g(a) END }\n"
    assert first_error("a.c", refused)
    assert new_error("a.c", refused, refused + "int g(void) {}\n") is None
    assert new_error("a.c", refused, refused + "int g(void) {\n").certain


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_deep_nesting_neither_hangs_nor_crashes(suffix):
    stairs = "".join(f"{' ' * depth}if 'a':\n" for depth in range(600))
    for text in (
        "a = " + "[\n" * 5000 + "]\n" * 5000,
        "{(\n" * 3000,
        stairs,
        "a<\n" * 5000,
        "a =>\n" * 2000,
        f"a = <<{'A' * 1019}\nb\n",
    ):
        index = SymbolIndex(MemoryTree({f"a{suffix}": text.encode()}))
        assert {each.name for each in index.parsed(f"a{suffix}").definitions} <= {"a"}
        problem = first_error(f"a{suffix}", text)
        assert problem is None or problem.line >= 1


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(SUFFIXES), st.text("ab1 \n\t\0\\'\"{}[]():=,#/*&!%-é\ud800"))
def test_any_text_gets_an_answer_within_its_lines(suffix, text):
    problem = first_error(f"a{suffix}", text)
    assert problem is None or 1 <= problem.line <= text.count("\n") + 1


def test_every_suffix_has_a_working_grammar():
    assert all(first_error(f"a{suffix}", "{\n") for suffix in BY_SUFFIX)
