from concurrent.futures import ThreadPoolExecutor

import pytest

from forgehand.symbols.index import Snippet, SymbolIndex
from forgehand.vcs.memory import MemoryTree


def symbols(files):
    return SymbolIndex(MemoryTree({path: text.encode() for path, text in files.items()}))


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.py",
            "LIMIT = 1\nclass Box:\n    size = 2\n    def open(self):\n        n = 1\n",
            "LIMIT Box Box.size Box.open",
        ),
        (
            "a.jsx",
            "const LIMIT = 1;\nclass Box {\n  #size = 2;\n  open() { let n = <a/>; }\n}\n",
            "LIMIT Box Box.size Box.open",
        ),
        (
            "a.js",
            "const api = {\n  load: () => 1,\n  size: 2,\n};\nfunction* walk() {}\n",
            "api api.load walk",
        ),
        (
            "a.ts",
            "interface Box {\n  size: number;\n  open(): void;\n}\ntype Id = string;\n",
            "Box Box.size Box.open Id",
        ),
        ("a.tsx", "export const View = (p: Props) => <div>{p.a}</div>;\n", "View"),
        (
            "a.go",
            "package a\nconst Limit = 1\ntype Box struct{ size int }\nfunc (b *Box) Open() { var n int }\n",
            "Limit Box Box.size Box.Open",
        ),
        (
            "a.rs",
            "const LIMIT: u8 = 1;\nstruct Box<T> { size: T }\nimpl<T> Box<T> { fn open(&self) {} }\n",
            "LIMIT Box Box.size Box.open",
        ),
        (
            "A.java",
            "class Box {\n  int size = 2;\n  void open() { int n = 1; }\n}\n",
            "Box Box.size Box.open",
        ),
        (
            "a.c",
            "#define LIMIT 1\nstruct box { int size; };\nstatic char *\nopen(void) { int n; }\n",
            "LIMIT box box.size open",
        ),
        ("a.h", "namespace n {\nclass Box {\n  int &open();\n};\n}\n", "Box Box.open"),
        ("a.cpp", "int &Box::open() { return n; }\nusing Id = int;\n", "open Id"),
        (
            "A.cs",
            "class Box {\n  int size = 2;\n  int Area { get; }\n  void Open() { var n = 1; }\n}\n",
            "Box Box.size Box.Area Box.Open",
        ),
        (
            "a.rb",
            "LIMIT = 1\nclass Box\n  def open?\n  end\n  def self.make\n  end\nend\n",
            "LIMIT Box Box.open Box.make",
        ),
    ],
)
def test_finds_definitions_but_not_local_variables(path, text, expected):
    definitions = symbols({path: text}).parsed(path).definitions
    assert [f"{each.owner}.{each.name}".lstrip(".") for each in definitions] == expected.split()


def test_a_definition_spans_its_decorators_and_body():
    index = symbols({"a.py": "\n@cache\ndef load_all():\n    return 1\n", "b.py": "load_all()\n"})
    assert index.definitions("load_all") == [Snippet("a.py", 2, 4, "defines load_all")]
    assert [(use.path, use.line) for use in index.uses("load_all")] == [("a.py", 3), ("b.py", 1)]


def test_a_qualified_name_prefers_its_owner():
    index = symbols({"a.py": "class A:\n    def load(s): ...\nclass B:\n    def load(s): ...\n"})
    assert [each.first_line for each in index.definitions("B.load")] == [4]
    assert [each.first_line for each in index.definitions("load")] == [2, 4]


@pytest.mark.parametrize("name", ["", "(", "missing"])
def test_an_unknown_name_has_no_definitions_or_uses(name):
    index = symbols({"a.py": "x = (1)\n"})
    assert not index.definitions(name)
    assert not index.uses(name)


def test_a_byte_order_mark_crlf_and_form_feeds_leave_lines_in_place():
    index = symbols({"a.py": "\ufeff# \x0c \u2028\r\ndef größe():\r\n    pass\r\n"})
    assert index.definitions("größe") == [Snippet("a.py", 2, 3, "defines größe")]


def test_threads_share_one_parse():
    index = symbols({"a.py": "def f(): ...\n" * 2000})
    with ThreadPoolExecutor(4) as pool:
        assert len({id(parsed) for parsed in pool.map(index.parsed, ["a.py"] * 8)}) == 1


def test_minified_and_huge_files_are_not_parsed():
    index = symbols({"min.js": "function f(){};" * 5000, "huge.py": "def f(): ...\n" * 100_000})
    assert not index.definitions("f")
