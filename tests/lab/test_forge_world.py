"""The shipped forge, against a real Gitea and real git."""

import json
import re
import subprocess

import httpx2
import pytest

from forgehand.lab.api.forge import Forge
from forgehand.lab.worker.dispatch import Dispatcher
from forgehand.lab.worker.serving import serve
from tests.support.lab import ROOT

BASE, CHANGE = {"a.py": "x = 1\n", "old.py": "pass\n"}, {"a.py": "x = 2\n", "old.py": None}
REVIEW = {
    "event": "COMMENT",
    "body": "Read.",
    "comments": [{"path": "a.py", "new_position": 1, "body": "Why?"}],
}


@pytest.fixture
def forge(tmp_path):
    forge = Forge(BASE)
    forge.open_pull("Change", CHANGE)
    dispatcher = Dispatcher(forge, ())
    forge.start(f"http://127.0.0.1:{serve(dispatcher)}", tmp_path, tmp_path)
    yield forge
    assert dispatcher.error is None


def client(url, token=""):
    return httpx2.Client(base_url=url, headers={"Authorization": f"token {token}".strip()}, trust_env=False)


def converse(api, number):
    pull, issue = f"/pulls/{number}", f"/issues/{number}"
    comment, review = (
        api.post(f"{issue}/comments", json={"body": "Hi"}),
        api.post(f"{pull}/reviews", json=REVIEW),
    )
    posted = f"{pull}/reviews/{review.json()['id']}"
    reads = (
        pull,
        issue,
        "/pulls",
        f"{pull}/files",
        f"{issue}/comments",
        f"{pull}/reviews",
        f"{posted}/comments",
    )
    return [
        comment,
        review,
        api.patch(f"/issues/comments/{comment.json()['id']}", json={"body": "Edited"}),
        api.post(f"{issue}/reactions", json={"content": "eyes"}),
        *map(
            api.get, (*reads, "/assignees", "/branches/main", "/contents/a.py", "/raw/a.py", f"{pull}.diff")
        ),
        *map(api.get, ("/pulls/99", "/contents/absent", "/branches/absent")),
        api.post(f"{issue}/comments", json={}),
        api.delete(posted),
    ]


def assert_within(ours, real, place):
    assert type(ours) is type(real), place
    if isinstance(ours, dict):
        for key, value in ours.items():
            assert_within(value, real[key], f"{place} {key}")
    elif isinstance(ours, list) and ours:
        assert_within(ours[0], real[0], place)


def test_every_field_that_it_sends_is_one_that_gitea_sends(forge, gitea_stage):
    pull, repo = gitea_stage.open_pull(BASE, CHANGE), gitea_stage.repo
    with (
        client(f"{forge.url}/api/v1/repos/{forge.REPOSITORY}") as ours,
        client(f"{repo.server}/api/v1/repos/{repo.path}", gitea_stage.env["GITEA_TOKEN"]) as real,
    ):
        for simulated, actual in zip(converse(ours, 1), converse(real, pull.number), strict=True):
            assert simulated.status_code == actual.status_code, actual.url
            if "json" in actual.headers.get("content-type", "") and actual.content:
                assert_within(json.loads(simulated.content), actual.json(), actual.url)
            else:
                assert simulated.text.count("\n") == actual.text.count("\n"), actual.url


def test_a_push_shows_to_the_verifiers_and_in_a_new_pull_request(forge, tmp_path):
    script = (
        f"git clone -q {forge.url}/{forge.REPOSITORY}.git clone && cd clone && head -c 2000000 /dev/urandom > big"
        " && echo 'x = 3' > a.py && git add . && git -c user.name=A -c user.email=a@example.com commit -qm Change"
        " && git push -q origin HEAD:fix/x :change-1"
    )
    subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, env={"PATH": "/usr/bin:/bin:/usr/local/bin"}, check=True
    )
    assert (forge.changed_branches(), forge.file("a.py", "fix/x")) == (["change-1", "fix/x"], "x = 3\n")
    with client(f"{forge.url}/api/v1/repos/{forge.REPOSITORY}") as api:
        assert api.post("/pulls", json={"title": "Fix", "head": "fix/x", "base": "main"}).status_code == 201
        assert "+x = 3" in api.get("/pulls/2.diff").text
        assert "+x = 2" in api.get("/pulls/1.diff").text
        assert api.post("/pulls/2/reviews", json={"event": "APPROVED"}).status_code == 422
        assert api.post("/pulls/1/reviews", json={"comments": [3]}).status_code == 422
        assert api.get("/contents/a.py?ref=--help").status_code == 404


async def test_the_manuals_evaluation_passes_an_agent_that_reads_and_comments(lab, model):
    lab.using(model).write(
        "",
        """
        api = f"{os.environ['GITEA_URL']}/api/v1/repos/{os.environ['REPOSITORY']}"
        diff = urllib.request.urlopen(f"{api}/pulls/1.diff").read().decode()
        post(f"{api}/issues/1/comments", {"body": diff.splitlines()[-1]})
        """,
    )
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/lab.md").read_text(), re.S)
    (lab.folder / "evaluations.py").write_text(code)
    report = await lab.run(trials=1)
    assert report.outcome == "pass", lab.raw
    assert "+LIMIT = " in report.trials[0].checks[0].evidence[0].excerpt
