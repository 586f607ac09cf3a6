from forgehand.vcs.attributes import attributes
from forgehand.vcs.memory import MemoryTree


def test_nested_files_macros_and_quoting():
    tree = MemoryTree(
        {
            ".gitattributes": b'\xef\xbb\xbf*.pb.go generated\r\n[attr]theirs vendored=true\r\n"my lib/**" theirs\r\n'
            b"docs generated\r\n",
            "api/.gitattributes": b"own.pb.go -generated\nplain.pb.go !generated\n",
        }
    )
    expected = {
        "x/y/a.pb.go": {"generated": True},
        "api/v1/own.pb.go": {"generated": False},
        "api/plain.pb.go": {},
        "my lib/d/größe.c": {"vendored": "true"},
        "docs/page.md": {},
        "../a.pb.go": {},
    }
    assert attributes(tree, iter(expected), ["generated", "vendored"]) == expected


def test_only_the_tree_counts(tmp_path, monkeypatch):
    (tmp_path / "git").mkdir()
    (tmp_path / "git/attributes").write_text("* generated\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert attributes(MemoryTree({".gitattributes": b"b generated\n"}), ["a"], ["generated"]) == {"a": {}}
    assert attributes(MemoryTree({}), ["a"], ["generated"]) == {"a": {}}
