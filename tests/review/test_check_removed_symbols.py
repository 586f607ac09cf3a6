import pytest

from forgehand.review.checks import removed_symbols
from tests.support.changes import findings_of

RENAME = ("loadAll", "readAll")
PYTHON = "def loadAll():\n    pass\n"
SCRIPT = "export function loadAll() {}\n"
GO = "package store\n\nfunc loadAll() {}\n"
CLASS = "class Store:\n    def loadAll(self): ...\n"


def after_renaming(files):
    """The findings once the name is changed where it first stands in the first file."""
    return findings_of(removed_symbols, files, {next(iter(files)): RENAME})


def test_names_each_remaining_use_on_the_removed_line():
    [finding] = after_renaming({"app/store.py": PYTHON, "app/main.py": "\nfrom .store import loadAll\n"})
    assert (finding.path, finding.side, finding.line) == ("app/store.py", "old", 1)
    assert finding.source == "check:removed_symbol"
    assert "`app/main.py:2`" in finding.body


@pytest.mark.parametrize(
    "files",
    [
        {"store.py": PYTHON + "loadAll()\n"},
        {"src/app/store.py": PYTHON, "tests/t.py": "from app.store import loadAll as load\n"},
        {"app/store.py": PYTHON, "main.py": "from app import store\nstore.loadAll()\n"},
        {"store.py": CLASS + "    def f(self): self.loadAll()\n"},
        {"lib/store.ts": SCRIPT, "main.tsx": "import { loadAll } from './lib/store.js';\n"},
        {"store.js": SCRIPT, "main.js": "import * as store from './store';\nstore.loadAll();\n"},
        {"store.js": SCRIPT, "main.js": "const { loadAll } = require('./store');\n"},
        {"store/a.go": GO, "store/b.go": "package store\n\nfunc f() { loadAll() }\n"},
        {
            "s/a.go": "package s\n\nfunc (s *S) loadAll() {}\n",
            "s/b.go": "package s\n\nfunc f() { g().loadAll() }\n",
        },
        {"src/store.rs": "pub fn loadAll() {}\n", "src/main.rs": "use crate::store::loadAll;\n"},
        {
            "S.java": "class S {\n  static void loadAll() {}\n}\n",
            "M.java": "class M { void f() { S.loadAll(); } }\n",
        },
        {"S.cs": "class S {\n  void loadAll() {}\n  void F() { loadAll(); }\n}\n"},
        {"store.c": "int loadAll(void) { return 1; }\n", "main.c": "int f(void) { return loadAll(); }\n"},
        {"s.cpp": "struct S {\n  int loadAll() { return 1; }\n  int f() { return this->loadAll(); }\n};\n"},
        {"s.rb": "class S\n  def loadAll\n  end\n  def f\n    loadAll()\n  end\nend\n"},
    ],
)
def test_a_use_that_scoping_ties_to_the_definition_blocks(files):
    assert [finding.severity for finding in after_renaming(files)] == ["blocker"]


def test_a_use_on_a_receiver_of_unknown_type_does_not_block():
    files = {"store.py": CLASS, "main.py": "from store import Store\ndef f(x):\n    x.loadAll()\n"}
    assert [finding.severity for finding in after_renaming(files)] == ["minor"]


@pytest.mark.parametrize(
    "files",
    [
        {"store.py": PYTHON + "# loadAll()\nx = 'loadAll'\n"},
        {"store.py": PYTHON + "loadAll = readAll\nloadAll()\n"},
        {"store.py": PYTHON + "from lib import loadAll\nloadAll()\n"},
        {"store.py": PYTHON + "from lib import *\nloadAll()\n"},
        {"store.py": PYTHON + "def f(loadAll):\n    loadAll()\n"},
        {"app/store.py": PYTHON, "main.py": "from library.store import loadAll\n"},
        {"json.py": PYTHON, "main.py": "from json import loadAll\n"},
        {"app/loadAll.py": PYTHON, "main.py": "from app.loadAll import readAll\nfrom app import loadAll\n"},
        {"store.py": PYTHON, "main.py": "try:\n    from store import loadAll\nexcept ImportError: ...\n"},
        {"store.py": CLASS + "    def f(self): self.loadAll()\n", "base.py": CLASS},
        {"store.py": CLASS, "main.py": "client.loadAll()\n"},
        {
            "store.js": SCRIPT + "export { readAll as loadAll };\n",
            "m.js": "import { loadAll } from './store';\n",
        },
        {"store.js": SCRIPT + "exports.loadAll = 1;\n", "m.js": "const { loadAll } = require('./store');\n"},
        {"store.js": "export default function loadAll() {}\n", "m.js": "import loadAll from './store';\n"},
        {"store.js": SCRIPT, "store.ts": SCRIPT, "m.js": "import { loadAll } from './store';\n"},
        {"store/a.go": GO + "func f() { loadAll() }\n", "store/b_linux.go": GO},
        {"store/a.go": GO + "var c = other.Config{loadAll: true}\n"},
        {
            "a.rs": "macro_rules! loadAll { () => {} }\nfn f() { loadAll!(); }\n",
            "b.rs": "macro_rules! loadAll { () => {} }\n",
        },
        {"a.c": "#ifndef HAVE_IT\n#define loadAll 1\n#endif\nint a = loadAll;\n"},
        {"a.rs": "static loadAll: u8 = 1;\nlazy! { static ref loadAll: u8 = 1; }\nfn f() { g(loadAll); }\n"},
        {"a/src/store.rs": "pub fn loadAll() {}\n", "b/src/main.rs": "use crate::store::loadAll;\n"},
        {"a.c": "#define loadAll 1\n#ifdef loadAll\n#endif\n"},
        {"S.java": "class S extends T {\n  @Override void loadAll() {}\n  void f() { loadAll(); }\n}\n"},
        {
            "s.rb": "class S\n  def loadAll\n  end\n  attr_reader :loadAll\n  def f\n    loadAll()\n  end\nend\n"
        },
    ],
)
def test_a_namesake_or_another_supplier_raises_no_alarm(files):
    assert not after_renaming(files)


@pytest.mark.parametrize(
    ("edits", "renames"), [({"store.py": None}, None), ({"db.py": PYTHON}, {"db.py": "store.py"})]
)
def test_an_import_from_a_deleted_or_renamed_module_is_reported(edits, renames):
    before = {"store.py": PYTHON, "main.py": "from store import loadAll\n"}
    [finding] = findings_of(removed_symbols, before, edits, renames=renames)
    assert "`main.py:1`" in finding.body


def test_a_module_that_became_a_package_raises_no_alarm():
    before = {"store.py": PYTHON, "main.py": "from store import loadAll\n"}
    assert not findings_of(removed_symbols, before, {"store.py": None, "store/__init__.py": PYTHON})


def test_a_patch_without_its_repository_is_not_judged():
    before = {"store.py": PYTHON + "loadAll()\n"}
    assert not findings_of(removed_symbols, before, {"store.py": RENAME}, whole_files=False)


def test_a_definition_that_moves_under_a_condition_and_a_comment_still_counts():
    moved = ("PORT_NUMBER = 1\n", "if old:\n    # It is the usual one.\n    PORT_NUMBER = 1\n")
    files = {"a.py": "PORT_NUMBER = 1\nprint(PORT_NUMBER)\n"}
    assert findings_of(removed_symbols, files, {"a.py": moved}) == []


@pytest.mark.parametrize(
    ("ours", "count"), [('"a.test/app/store"', 1), ('own "a.test/app/store"\n\t"b.test/lib/v2/store2"', 0)]
)
def test_a_go_package_imported_under_another_name_is_not_the_qualifier(ours, count):
    user = f"package main\n\nimport (\n\t{ours}\n)\n\nfunc f() {{ store.loadAll() }}\n"
    assert len(after_renaming({"store/a.go": GO, "main.go": user})) == count
