from forgehand.vcs.change import Line
from forgehand.vcs.local import local_change


def test_work_tree_is_compared_with_its_merge_base(repo):
    repo.commit("Start", {"a.py": "one\n", ".gitignore": "*.log\n"})
    repo.branch("topic")
    repo.commit("Add b\n\nBecause.", {"b.py": "two\n"})
    repo.git("switch", "main")
    repo.commit("Move on", {"later.py": "x\n"})
    repo.git("switch", "topic")
    repo.write({"a.py": "uno\n", "new/c.py": "three\n", "debug.log": "noise\n"})

    with local_change(repo.path / "new") as change:
        assert [(f.path, f.status) for f in change.files] == [
            ("a.py", "modified"),
            ("b.py", "added"),
            ("new/c.py", "added"),
        ]
        assert change.files[0].hunks[0].lines == (Line("-", 1, None, "one"), Line("+", None, 1, "uno"))
        assert (change.base.read("a.py"), change.head.read("a.py")) == (b"one\n", b"uno\n")
        assert change.trusted.read("new/c.py") == b"three\n"
        assert change.head.find_words(["two", "uno"]) == [("a.py", 1, "uno"), ("b.py", 1, "two")]
        assert (change.label, change.description) == ("work tree against main", "Add b\n\nBecause.")
