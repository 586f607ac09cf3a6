"""The installed command, driven by a real Gitea's webhooks and a real Subversion hook."""

import json
import shutil
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.channels import bot
from tests.support.gitea_server import eventually
from tests.support.reviews import AFTER, BEFORE, claim, finds
from tests.support.server import API_KEY, SECRET, forge_trigger
from tests.support.stage import Note
from tests.support.subversion import PASSWORD, USER
from tests.support.writing import NO_SCAN, outcomes, script, write


def test_giteas_webhooks_drive_a_review_and_a_round(deployment, gitea_stage, model):
    stage = gitea_stage
    stage.push("main", {"stats.py": BEFORE})
    stage.push("change", {"stats.py": AFTER})
    own = stage.open_pull({}, {"stats.py": AFTER}, branch="forgehand/work", by=stage.bot)
    deployment.env |= stage.env | model.env
    deployment.configure(forge_trigger("gitea", stage.repo.server), permissions=NO_SCAN)
    server = deployment.serve()
    hook = {"url": f"{deployment.url}/webhooks/main", "content_type": "json", "secret": SECRET}
    events = ["push", "pull_request", "issue_comment"]
    stage.api("POST", "/hooks", {"type": "gitea", "active": True, "events": events, "config": hook})

    model.answer = finds(claim())
    pull = stage.propose("change")
    eventually(lambda: stage.reviews(pull), "the review")
    deployment.settle()
    assert [review.verdict for review in stage.reviews(pull)] == ["request_changes"]
    assert [(comment.path, comment.line) for comment in stage.inline_comments(pull)] == [("stats.py", 3)]

    model.answer = script(write("stats.py", BEFORE), outcomes("fixed"))
    stage.review(own, "request_changes", "Nearly there.", [Note("stats.py", 3, "Guard against empty lists.")])
    eventually(lambda: any("**Fixed**" in c.body for c in stage.inline_comments(own)), "the round's reply")
    deployment.settle()
    round_, review = deployment.service.store.recent(9)[-2:]
    assert (review.mode, round_.mode, round_.work.commit) == ("review", "round", stage.head("forgehand/work"))
    assert [(post.channel, post.status) for post in review.deliveries] == [("forge", "sent")]
    # What forgehand itself wrote came back as events, and started nothing.
    assert [row.state for row in deployment.deliveries() if row.run_id] == ["done", "done"]
    assert "own_event" in {row.reason for row in deployment.deliveries()}

    families = text_string_to_metric_families(deployment.http.get("/metrics").text)
    runs = {
        s.labels["mode"]: s.value for f in families for s in f.samples if s.name == "forgehand_runs_total"
    }
    assert runs == {"review": 1, "round": 1}
    server.terminate()
    assert server.wait() == 0
    assert {json.loads(line)["level"] for line in deployment.log.splitlines()} == {"info"}


def test_an_svn_commit_ends_as_a_feishu_card(deployment, svn, model, tmp_path):
    svn.commit({"trunk/stats.py": BEFORE, "trunk/docs/a.md": "One.\n"})
    (key := tmp_path / "key").write_text(API_KEY)
    shutil.copy(Path(__file__).parents[2] / "hooks/post-commit", svn.repository / "hooks")
    variables = {"FORGEHAND_URL": deployment.url, "FORGEHAND_TRIGGER": "svn", "FORGEHAND_KEY_FILE": key}
    lines = [f"{name} = {value}" for name, value in (variables | {"PATH": svn.env["PATH"]}).items()]
    (svn.repository / "conf/hooks-env").write_text("\n".join(["[default]", *lines, ""]))
    model.answer = finds(claim())
    with svn.served() as url, bot("feishu") as feishu:
        deployment.env |= model.env | feishu.env | {"PATH": svn.env["PATH"], "SVN_LOGIN": PASSWORD}
        login = {"username": USER, "password_env": "SVN_LOGIN", "api_key_env": "TRIGGER_KEY"}
        channels = {"team": {"kind": "feishu", "url_env": "HOOK", "secret_env": "SIGNING"}}
        deployment.configure(
            {"name": "svn", "kind": "svn", "url": f"{url}/trunk", "paths": ["!docs/"], **login},
            outputs={"channels": channels, "routes": {"rules": [{"trigger": "svn", "summary": "team"}]}},
            server={"public_url": "http://127.0.0.1/reviews"},
        )
        deployment.serve()
        svn.commit({"trunk/stats.py": AFTER, "trunk/docs/a.md": "Two.\n"}, "Simplify the mean")
        eventually(lambda: feishu.accepted, "the card")
        result = deployment.result(1)
        assert "Division by zero" in feishu.text
        assert f"/reviews/dashboard/runs/{result.id}" in json.dumps(feishu.accepted)
        assert [entry.path for entry in result.coverage] == ["stats.py"]
        assert [(post.channel, post.status) for post in result.deliveries] == [("team", "sent")]

        assert deployment.ended(deployment.call("svn", {"revision": "r2"})).state == "duplicate"
        svn.commit({"trunk/docs/a.md": "Three.\n"})
        eventually(lambda: len(deployment.deliveries()) == 3, "the hook")
        assert deployment.ended(3).reason == "paths_not_watched"
        assert (len(feishu.accepted), len(model.requests)) == (1, 1)
