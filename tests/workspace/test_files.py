import codecs
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.failures import ForgehandError
from forgehand.secrets.masking import MASK
from forgehand.vcs.change import decode
from forgehand.workspace.files import File, Files
from forgehand.workspace.text import saved_like


@pytest.mark.parametrize(
    ("old", "text", "saved"),
    [
        (b"a\nb\n", "a\r\nc\r\n", b"a\nc\n"),
        (b"a\r\nb\r\n", "a\nc\n", b"a\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\nc", b"a\r\nc"),
        (b"\r\na\n\nb\r\nc\r\n", "\nnew\na\n\nb\nc\n", b"\r\nnew\r\na\n\nb\r\nc\r\n"),
        (codecs.BOM_UTF8 + b"a\r\n", "é\n", codecs.BOM_UTF8 + "é\r\n".encode()),
        (codecs.BOM_UTF8 + b"a\n", "\ufeffb\n", codecs.BOM_UTF8 + b"b\n"),
        ("\ufeffa\r\n".encode("utf-16-le"), "é\n", "\ufeffé\r\n".encode("utf-16-le")),
        ("\ufeffa\n".encode("utf-32-le"), "é\n", "\ufeffé\n".encode("utf-32-le")),
        (b"caf\xe9\nx\n", "caf\ufffd\nthé\n", b"caf\xe9\nth\xe9\n"),
        (
            "日本\nx\n".encode("shift-jis"),
            decode("日本\ny\n".encode("shift-jis")),
            "日本\ny\n".encode("shift-jis"),
        ),
        (b"", "a\r\nb\n", b"a\r\nb\n"),
        (b"a\fb\rc\n", "a\fb\rc\nd\n", b"a\fb\rc\nd\n"),
    ],
)
def test_text_is_saved_as_the_file_was(old, text, saved):
    assert saved_like(old, text, "file") == saved


@given(st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b"\xe9", "é".encode()])).map(b"".join))
@settings(derandomize=True, max_examples=200, deadline=None)
def test_writing_back_what_was_read_changes_nothing(content):
    assert saved_like(content, decode(content), "file") == content


def test_a_character_that_the_encoding_cannot_hold_is_refused():
    with pytest.raises(ForgehandError, match="cannot hold"):
        saved_like(b"caf\xe9\n", "caf\ufffd!\n", "file")


def test_no_path_leads_out_or_into_git(bench):
    outside = bench.folder / "outside"
    outside.mkdir()
    (outside / "kept").write_text("kept")
    workspace = bench.open({"a": "1\n"})
    for name, target in {"out": outside, "leak": outside / "kept", "meta": "../git", "dot": ".git"}.items():
        (workspace.path / name).symlink_to(target)
    escapes = ["out/x.txt", "out/kept", "../x", str(outside / "x"), "meta/config", "", ".", "a\0"]
    escapes += [".git", ".git/hooks/x", "sub/.GIT/config", "GIT~1/x", ".git./x"]

    for path in [*escapes, "leak", "dot"]:
        with pytest.raises(ForgehandError) as caught:
            workspace.write(path, "x")
        assert (caught.value.category, workspace.tree.read(path)) == ("unsafe_path", None), path
    for path in escapes:
        with pytest.raises(ForgehandError, match="does not lead"):
            workspace.delete(path)
    workspace.delete("leak")
    os.link(outside / "kept", workspace.path / "hard")
    workspace.write("hard", "changed")

    assert {file.name: file.read_text() for file in outside.iterdir()} == {"kept": "kept"}


def test_a_link_swapped_in_after_the_check_is_not_followed(tmp_path):
    for name in ("tree/sub", "outside"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "outside/x").write_text("kept")
    files = Files(tmp_path / "tree")
    path = files.resolve("sub/x")
    (tmp_path / "tree/sub").rmdir()
    (tmp_path / "tree/sub").symlink_to(tmp_path / "outside")

    with pytest.raises(NotADirectoryError):
        files.write(path, File("100644", b"x"))
    with pytest.raises(NotADirectoryError):
        files.delete(path)
    assert (files.read(path), (tmp_path / "outside/x").read_text()) == (None, "kept")


def test_a_path_that_cannot_be_a_file_is_refused_with_the_cause(bench):
    workspace = bench.open({"folder/a": "1\n"})
    for path, cause in {
        "folder": "Is a directory",
        "folder/a/b": "Not a directory",
        "x" * 300: "too long",
    }.items():
        with pytest.raises(ForgehandError, match=cause):
            workspace.write(path, "x")
    with pytest.raises(ForgehandError, match="No such file"):
        workspace.delete("absent")
    assert workspace.changes() == []


def test_a_mask_is_never_written_back(bench):
    workspace = bench.open({"a": "key = 'real'\n", "docs": f"The mask is {MASK}.\n"})
    with pytest.raises(ForgehandError, match=MASK):
        workspace.write("a", f"key = '{MASK}'\n")
    workspace.write("docs", f"The mask is called {MASK}.\n")
    assert workspace.changes() == ["docs"]

    bench.edit(workspace, {"a": f"key = '{MASK}'\n"})
    bench.refused(workspace, "masked_secret")
