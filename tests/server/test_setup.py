"""The server's file: what it refuses, how it reloads, and what each run may see of it."""

import pytest

from forgehand.failures import ForgehandError
from forgehand.server.doctor import examine_server
from forgehand.server.reloading import LiveSetup
from forgehand.tasks.settings import configure
from tests.support.server import forge_trigger

SVN = {"name": "svn", "kind": "subversion", "url": "svn://127.0.0.1:9/trunk", "api_key_env": "TRIGGER_KEY"}


@pytest.mark.parametrize(
    ("triggers", "settings", "said"),
    [
        ([forge_trigger(webhook_secret_env=None)], {}, "also needs `webhook_secret_env`"),
        ([forge_trigger(webhook_secret_env="UNSET")], {}, "names UNSET, which is empty"),
        ([forge_trigger(webhook_secret_env="the secret itself")], {}, "the name of an environment variable"),
        ([forge_trigger(token="abc")], {}, "is not a known key"),
        ([forge_trigger(base_url=None)], {}, "also needs `base_url`"),
        ([forge_trigger(api_key_env="TRIGGER_KEY")], {}, "has `api_key_env`, but a gitea trigger"),
        ([SVN | {"api_key_env": None}], {}, "also needs `api_key_env`"),
        ([forge_trigger()] * 2, {}, "two triggers named `main`"),
        ([], {"workspaces": {"a": {"triggers": "mian"}}}, "names `mian`"),
        ([], {"workspaces": {"a": {"outputs": {"summary": "chat"}}}}, "names `chat`"),
        ([], {"workspaces": {"a": {"sandbox": {"env": "WEBHOOK_SECRET"}}}}, "one of the server's secrets"),
        ([], {"server": {"database_url_env": "UNSET"}}, "names UNSET"),
        ([], {"governance": {"locked": "limits.max_cost"}}, "limits.max_cost_usd"),
    ],
)
def test_a_wrong_file_does_not_start(deployment, triggers, settings, said):
    deployment.configure(*triggers, **settings)
    with pytest.raises(ForgehandError) as caught:
        LiveSetup(deployment.config, deployment.env)
    assert said in caught.value.message


def test_an_edit_is_taken_up_and_an_invalid_one_keeps_the_old(deployment, caplog):
    deployment.configure()
    live = LiveSetup(deployment.config, deployment.env)

    def triggers_after(looks):
        for _ in range(looks):
            live.refresh()
        return list(live.current.triggers)

    deployment.config.write_text("")  # As an editor leaves it for a moment.
    assert triggers_after(1) == ["main"]
    deployment.configure(SVN)
    assert triggers_after(2) == ["svn"]
    deployment.configure(forge_trigger(), limits={"max_turn": 1})
    assert triggers_after(5) == ["svn"]
    assert "limits.max_turns" in live.problem.message
    assert caplog.text.count("the old one stays") == 1
    deployment.config.unlink()
    assert (triggers_after(2), live.problem.category) == (["svn"], "unreadable_file")
    deployment.configure(forge_trigger())
    assert (triggers_after(2), live.problem) == (["main"], None)


async def test_a_workspace_overrides_the_file_and_a_repository_all_that_is_not_locked(deployment):
    own = {"limits": {"max_cost_usd": 2}, "review": {"strictness": 4}, "instructions": "Mind the money."}
    deployment.configure(
        limits={"max_cost_usd": 1, "max_turns": 7},
        instructions="Be brief.",
        governance={"locked": "limits.max_cost_usd"},
        workspaces={"bank": {"repositories": "Bank/*", **own}},
    )
    setup, wishes = deployment.service.setup, b"{limits: {max_cost_usd: 99}, review: {strictness: 5}}"
    assert [setup.workspace_of("main", name) for name in ("bank/core", "shop/web")] == ["bank", "default"]
    bank = (await configure(deployment.env, wishes, None, [setup.layer("bank")])).settings
    assert (bank.limits.max_cost_usd, bank.limits.max_turns, bank.review.strictness) == (2, 7, 5)
    assert bank.instructions == ("Be brief.", "Mind the money.")
    shop = (await configure(deployment.env, None, None, [setup.layer("default")])).settings
    assert (shop.limits.max_cost_usd, shop.review.strictness, shop.instructions) == (1, 2, ("Be brief.",))


def test_a_run_sees_only_its_own_secrets_and_all_are_redacted(deployment):
    names = (
        "ONE",
        "TWO",
        "BANK",
        "LOCAL",
        "ROOM",
        "OPENAI_API_KEY",
        "GITHUB_TOKEN",
        "FORGEHAND_DATABASE_URL",
    )
    deployment.env |= {name: f"value-of-{name}" for name in names}
    local = {"local": {"base_url": "http://127.0.0.1:9/v1", "api_key_env": "LOCAL"}}
    deployment.configure(
        forge_trigger(token_env="ONE"),
        forge_trigger("gitlab", name="other", token_env="TWO"),
        workspaces={"bank": {"keys_env": {"OPENAI_API_KEY": "BANK"}, "providers": local}},
        outputs={"channels": {"room": {"kind": "slack", "url_env": "ROOM"}}},
    )
    setup = LiveSetup(deployment.config, deployment.env).current

    def secrets(trigger, workspace):
        env = setup.environment(setup.triggers[trigger], workspace)
        assert "for-tests" not in str({**env, "TRIGGER_KEY": ""})
        return {name: value[9:] for name, value in env.items() if value.startswith("value-of-")}

    assert secrets("main", "default") == {"GITEA_TOKEN": "ONE", "OPENAI_API_KEY": "OPENAI_API_KEY"}
    assert secrets("other", "bank") == {"GITLAB_TOKEN": "TWO", "OPENAI_API_KEY": "BANK", "LOCAL": "LOCAL"}
    assert "value-of" not in setup.redactor()(str(deployment.env))


async def test_doctor_warns_of_a_trigger_with_no_route(deployment, gitea_stage):
    deployment.env |= gitea_stage.env
    deployment.configure(SVN, forge_trigger("gitea", gitea_stage.repo.server), model="none")
    checks = await examine_server(deployment.config, deployment.env)
    lines = [(check.name, check.status) for check in checks if check.name.startswith(("Trigger", "Database"))]
    assert lines == [
        ("Database", "ok"),
        ("Trigger svn", "warning"),
        ("Trigger svn", "skipped"),
        ("Trigger main", "ok"),
    ]
