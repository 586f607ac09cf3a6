import pytest

from forgehand.config.layers import Layer, combine
from forgehand.config.schema import Settings
from forgehand.workspace.files import Files
from forgehand.workspace.selection import is_credential


def test_too_many_files_are_refused_before_any_is_read(bench, monkeypatch):
    workspace = bench.open({"a": "1"})
    bench.edit(workspace, {f"f{number:03}": "x" for number in range(201)})
    with monkeypatch.context() as patched:
        patched.delattr(Files, "read")
        message = bench.refused(workspace, "too_many_files")
    assert message.startswith("201 files changed, and `limits.max_commit_files` is 200: `f000`, `f001`")
    assert message.endswith("`f009` and 191 more.")
    assert len(bench.land(workspace, limits={"max_commit_files": 0}).paths) == 201


@pytest.mark.parametrize(
    "path",
    [".env", "a/.env.production", "A.PEM", "tls.key", ".ssh/id_rsa", "service-account-1.json", "kubeconfig"],
)
def test_names_of_credentials(path):
    assert is_credential(path)
    assert not any(is_credential(f"{path}.{end}") for end in ("example", "sample", "template"))


@pytest.mark.parametrize(
    "path", ["id_rsa.pub", "env.py", "keys.py", "kubeconfig.go", ".envrc", ".env/lib/a.py"]
)
def test_names_that_only_resemble_credentials(path):
    assert not is_credential(path)


def test_a_new_credential_file_refuses_the_commit_and_stays_out_of_the_patch(bench):
    workspace = bench.open({"tracked.pem": "1\n"})
    bench.edit(workspace, {"tracked.pem": "2\n", ".env.example": "A=\n", "app/.env": "A=hunter2\n"})

    assert bench.refused(workspace, "credential_file").endswith(": `app/.env`.")
    assert b"hunter2" not in workspace.patch()
    workspace.delete("app/.env")
    assert bench.land(workspace).paths == [".env.example", "tracked.pem"]


def test_generated_credentials_and_build_output_are_left_out_and_named(bench):
    workspace = bench.open({"src/build/a.py": "1\n", ".gitignore": "*.log\n"})
    dropped = ["gha-creds-1f.json", ".aws/credentials", "x/application_default_credentials.json"]
    output = ["node_modules/a/b.js", "node_modules/c.pem", "src/__pycache__/a.pyc", "build/lib/a.py", "t.log"]
    bench.edit(workspace, dict.fromkeys([*dropped, *output], "x"))
    workspace.write(dropped[0], "x")
    assert "`build/` was left out" in bench.refused(workspace, "nothing_to_commit")
    bench.edit(workspace, {"src/build/b.py": "x"})
    workspace.write("out/page.py", "x")
    workspace.write("wanted.log", "x")

    commit = bench.land(workspace, limits={"max_commit_files": 2})

    assert bench.forge("diff", "--name-only", "main~", "main") == "out/page.py\nsrc/build/b.py"
    assert set(commit.notes) == {
        *(f"`{path}` was left out: a generated credential." for path in dropped),
        *(f"`{path}/` was left out: build output." for path in ("node_modules", "src/__pycache__", "build")),
        "`wanted.log` was left out: ignored by git.",
    }


def test_control_files_need_the_operators_permission(bench):
    bench.repo.write({"docs/rules.md": "1\n", ".gitlab-ci.yml": "a: 1\n"})
    (bench.repo.path / "AGENTS.md").symlink_to("docs/rules.md")
    workspace = bench.open({})
    for files in ({".github/workflows/ci.yml": "x"}, {".gitlab-ci.yml": None}, {"docs/rules.md": "2\n"}):
        bench.edit(workspace, files)
        assert next(iter(files)) in bench.refused(workspace, "control_file")
        workspace.discard()
    workspace.write(".forgehand.yml", "model: none\n")
    bench.refused(workspace, "control_file")
    assert bench.land(workspace, permissions={"edit_control_files": True}).paths == [".forgehand.yml"]


def test_a_repository_cannot_grant_itself_control_files_or_other_repositories():
    wanted = Settings.model_validate({"permissions": {"edit_control_files": True}, "repos": {"read": "a/b"}})
    settings = combine([Layer(".forgehand.yml", "repository", wanted)]).settings
    assert (settings.permissions.edit_control_files, settings.repos.read) == (False, ())


@pytest.mark.parametrize(
    "wrong", [{"repos": {"read": "../a"}}, {"repos": {"read": "https://a/b"}}, {"identity": {"name": "a\nb"}}]
)
def test_names_are_checked(wrong):
    with pytest.raises(ValueError, match="should be"):
        Settings.model_validate(wrong)


def test_content_is_not_committed_in_place_of_an_lfs_pointer(bench):
    workspace = bench.open({".gitattributes": "*.png filter=lfs -text\n"})
    bench.edit(workspace, {"a/logo.png": b"\0"})
    assert "a/logo.png" in bench.refused(workspace, "large_file_storage")


def test_line_ends_are_committed_as_the_attributes_ask(bench):
    workspace = bench.open({".gitattributes": "*.bat text eol=crlf\n*.md text=auto\n", "a.bat": "a\n"})
    bench.edit(workspace, {"a.bat": "a\r\nb\r\n", "b.md": "b\r\n", "c.md": b"\0\r\n", "d.txt": "d\r\n"})
    bench.land(workspace)
    stored = [bench.content(path) for path in ("a.bat", "b.md", "c.md", "d.txt")]
    assert (stored, workspace.changes()) == ([b"a\nb\n", b"b\n", b"\0\r\n", b"d\r\n"], [])


def test_a_commit_needs_a_change_and_a_message(bench):
    workspace = bench.open({"a": "1\n"})
    workspace.write("a", "1\n")
    bench.refused(workspace, "nothing_to_commit")
    workspace.write("a", "2\n")
    bench.refused(workspace, "empty_commit_message", message=" \n")
