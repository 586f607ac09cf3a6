import subprocess
import sys

import pytest

from forgehand.failures import ForgehandError
from forgehand.forges.connect import connect
from forgehand.forges.locate import credentials, locate, locate_remote
from forgehand.forges.records import Repo, Subject

GITHUB = Repo("github", "https://github.com", "Team/app")
GITLAB = Repo("gitlab", "https://gitlab.com", "org/team/sub/app")
HOST = "https://git.example.com"
PULL, ISSUE = Subject(7), Subject(7, is_pull=False)


@pytest.mark.parametrize(
    ("url", "repo", "subject"),
    [
        ("https://github.com/Team/app/pull/7", GITHUB, PULL),
        (" HTTPS://me:secret@WWW.GitHub.com:443/Team/app/PULL/7/files/?w=1#diff-1\n", GITHUB, PULL),
        ("http://github.com/Team/app/pull/7.diff", GITHUB, PULL),
        ("https://github.com/Team/app/issues/7#issuecomment-1", GITHUB, ISSUE),
        ("https://gitlab.com/org/team/sub/app/-/merge_requests/7/diffs", GITLAB, PULL),
        ("https://gitlab.com/org/team/sub/app/-/issues/7", GITLAB, ISSUE),
        ("https://gitlab.com/org/team/sub/app/-/work_items/7", GITLAB, ISSUE),
        ("https://codeberg.org/a/b/issues/7", Repo("forgejo", "https://codeberg.org", "a/b"), ISSUE),
        (f"{HOST}/a/b/pull/7", Repo("github", HOST, "a/b"), PULL),
        (f"{HOST}/a/b/c/-/issues/7", Repo("gitlab", HOST, "a/b/c"), ISSUE),
        (f"{HOST}/git/a/b/pulls/7/files", Repo("gitea", f"{HOST}/git", "a/b"), PULL),
        (f"{HOST}/pulls/issues/pulls/7", Repo("gitea", HOST, "pulls/issues"), PULL),
        ("http://[::1]:3000/a/b/pulls/7", Repo("gitea", "http://[::1]:3000", "a/b"), PULL),
    ],
)
def test_an_address_is_read_by_its_shape(url, repo, subject):
    assert locate(url, {}) == (repo, subject)


@pytest.mark.parametrize(
    ("env", "path", "kind", "prefix"),
    [
        ({"GITLAB_URL": f"{HOST}/gitlab/"}, "/gitlab/team/app/-/issues/7", "gitlab", "/gitlab"),
        ({"GITLAB_URL": f"{HOST}/gitlab/api/v4"}, "/GitLab/team/app/-/issues/7", "gitlab", "/gitlab"),
        ({"FORGEJO_URL": "GIT.example.com:443"}, "/team/app/issues/7", "forgejo", ""),
        ({"GITHUB_SERVER_URL": HOST}, "/team/app/issues/7", "github", ""),
        (
            {"GITHUB_SERVER_URL": HOST, "GITHUB_TOKEN": "t", "GITEA_URL": HOST},
            "/team/app/issues/7",
            "gitea",
            "",
        ),
        ({"FORGEJO_URL": HOST, "GITEA_URL": HOST, "GITEA_TOKEN": "t"}, "/team/app/issues/7", "gitea", ""),
        ({"FORGEJO_URL": HOST, "GITEA_URL": f"{HOST}/old"}, "/old/team/app/issues/7", "gitea", "/old"),
    ],
)
def test_a_configured_server_decides_the_kind_and_the_sub_path(env, path, kind, prefix):
    assert locate(HOST + path, env) == (Repo(kind, HOST + prefix, "team/app"), ISSUE)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "main",
        "ftp://github.com/a/b/pull/7",
        "https://me:secret@github.com/a/b",
        "https://me:secret@github.com:port/a/b/pull/7",
        "https://github.com/a/b/pull/0",
        "https://github.com/a/b/pull/7x",
        "https://github.com/a/b/pulls/7",
        "https://github.com/a/%2E%2E/pull/7",
        "https://github.com/a/b%2Fc/pull/7",
        f"{HOST}/a/b/issues/7",
        pytest.param(HOST + "/a" * 50_000, id="very long"),
    ],
)
def test_other_addresses_are_refused_without_showing_a_password(url):
    with pytest.raises(ForgehandError) as raised:
        locate(url, {})
    assert raised.value.category == "invalid_usage"
    assert "secret" not in raised.value.message


@pytest.mark.parametrize(
    ("remote", "repo"),
    [
        ("https://me:secret@github.com/Team/app.git/", GITHUB),
        ("git@github.com:Team/app.git", GITHUB),
        ("ssh://git@ssh.github.com:443/Team/app", GITHUB),
        ("git@gitlab.com:org/team/sub/app.git", GITLAB),
        (f"{HOST}/git/a/b.git", Repo("gitea", f"{HOST}/git", "a/b")),
        ("ssh://git@git.example.com:2222/a/b.git", Repo("gitea", f"{HOST}/git", "a/b")),
        ("git@elsewhere.example.com:a/b.git", None),
        ("https://github.com/Team", None),
        ("/srv/git/a/b.git", None),
        ("file:///srv/a/b", None),
    ],
)
def test_a_remote_names_its_repository(remote, repo):
    assert locate_remote(remote, {"GITEA_URL": f"{HOST}/git"}) == repo


@pytest.mark.parametrize(
    ("kind", "server", "urls", "token"),
    [
        ("github", "https://github.com", {}, "hub"),
        ("gitlab", "https://gitlab.com", {"GITLAB_URL": ""}, "lab"),
        ("gitea", HOST, {"GITEA_URL": "https://GIT.example.com:443/"}, "tea"),
        ("github", HOST, {}, None),
        ("github", "https://github.com.example.com", {}, None),
        ("github", "https://github.com", {"GITHUB_SERVER_URL": HOST}, None),
        ("gitea", HOST, {}, None),
        ("gitea", "http://git.example.com", {"GITEA_URL": HOST}, None),
        ("gitea", f"{HOST}:8443", {"GITEA_URL": HOST}, None),
        ("gitea", f"{HOST}/gitea2", {"GITEA_URL": f"{HOST}/gitea"}, None),
        ("forgejo", HOST, {"GITEA_URL": HOST}, None),
    ],
)
def test_a_token_goes_only_to_the_server_that_it_was_set_for(kind, server, urls, token):
    env = {"GITHUB_TOKEN": "hub", "GITLAB_TOKEN": "lab\r\n", "GITEA_TOKEN": "tea", "FORGEJO_TOKEN": "jo"}
    assert credentials(Repo(kind, server, "a/b"), env | urls) == token


@pytest.mark.parametrize(
    ("kind", "env", "words"),
    [
        ("gitea", {}, ["No token", "GITEA_TOKEN", f"GITEA_URL to {HOST}"]),
        ("gitlab", {"GITLAB_TOKEN": "t"}, ["GITLAB_TOKEN is set, but not", f"GITLAB_URL to {HOST}"]),
        ("github", {"GITHUB_SERVER_URL": HOST, "FORGEHAND_APP_ID": "1"}, ["FORGEHAND_APP_PRIVATE_KEY"]),
        (
            "github",
            {"FORGEHAND_APP_ID": "1", "FORGEHAND_APP_PRIVATE_KEY": "k"},
            [f"GITHUB_SERVER_URL to {HOST}"],
        ),
    ],
)
def test_a_missing_token_names_the_variables_to_set(kind, env, words):
    with pytest.raises(ForgehandError) as raised:
        connect(Repo(kind, HOST, "a/b"), env, needs_token=True)
    assert raised.value.category == "missing_host_secret"
    assert [word for word in words if word not in f"{raised.value.message} {raised.value.next_step}"] == []


def test_locating_loads_no_http_client():
    code = "import sys, forgehand.forges.connect; print('httpx2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
