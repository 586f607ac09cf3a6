import pytest

from forgehand.sandbox import Outcome, toolchains


def script(host, path, body):
    return host.write(host.home / path, f"#!/bin/sh\n{body}\n", 0o755)


async def test_toolchains_in_the_home_work_without_the_secrets_beside_them(host):
    home = host.home
    script(host, ".pyenv/shims/snake", f"exec {home}/.pyenv/versions/3/bin/snake")
    script(host, ".pyenv/versions/3/bin/snake", "echo pyenv")
    script(host, ".nvm/versions/node/v20/lib/node_modules/cli.js", "echo nvm")
    script(host, ".nvm/versions/node/v20/bin/node20", "")
    script(host, ".cargo/bin/crab", "exec $RUSTUP_HOME/toolchains/stable/bin/crab")
    script(host, ".rustup/toolchains/stable/bin/crab", "echo rustup")
    script(host, ".local/share/pipx/venvs/tool/bin/tool", f"cat {home}/.local/share/pipx/venvs/tool/lib/a")
    host.write(home / ".local/share/pipx/venvs/tool/lib/a", "pipx\n")
    host.write(home / ".local/share/pipx/venvs/tool/pyvenv.cfg", "")
    host.write(home / ".local/lib/python3.11/site-packages/a.py", "")
    host.write(home / "project/pyvenv.cfg", "")
    script(host, "project/bin/in-venv", "echo venv")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to("../share/pipx/venvs/tool/bin/tool")
    (home / ".nvm/versions/node/v20/bin/cli").symlink_to("../lib/node_modules/cli.js")
    for secret in (
        *(".netrc", ".npmrc", ".cargo/credentials.toml", ".pyenv/versions/3/pip.conf", ".local/bin/.env"),
        *(".nvm/versions/node/v20/etc/npmrc", ".nvm/versions/node/v20/lib/node_modules/npm/npmrc"),
        *(".local/share/forgehand/runs.db", "project/.env", "project/pip.conf", "project/bin/.keys/a"),
    ):
        host.write(home / secret, "hidden")
    host.write(home / ".local/bin/token", "hidden", 0o600)
    (home / ".local/bin/link").symlink_to(home / ".netrc")
    folders = (
        ".pyenv/shims",
        ".nvm/versions/node/v20/bin",
        ".cargo/bin",
        ".local/bin",
        "project/bin",
        "",
        "no",
    )
    host.env["PATH"] += "".join(f":{home}/{folder}" for folder in folders)

    command = f"snake; cli; crab; tool; in-venv; grep -Rls hidden {home}; find {home} -writable"
    assert await host.run(command) == Outcome(0, "pyenv\nnvm\nrustup\npipx\nvenv\n")


async def test_forgehands_data_is_hidden_inside_a_toolchain_too(host):
    host.write(host.root / "kit/pyvenv.cfg", "")
    host.write(host.root / "kit/bin/tool", "")
    host.write(host.root / "kit/share/shown", "")
    host.write(host.root / "kit/share/data/runs.db", "")
    host.env["PATH"] += f":{host.root}/kit/bin"
    host.env["FORGEHAND_HOME"] = f"{host.root}/kit/share/data"
    assert (await host.run(f"find {host.root}/kit/share -type f -printf %f")).output == "shown"


async def test_etc_holds_no_credentials(host):
    command = "cd /etc; ls -d passwd shadow ssh ssl/private pip.conf npmrc gitconfig environment 2>/dev/null"
    assert (await host.run(command)).output == "passwd\n"


@pytest.mark.parametrize("name", ["bin", "bin/tool"])
async def test_a_link_in_the_work_tree_shows_nothing_though_it_is_on_path(host, name):
    secret = script(host, "private/bin/tool", "echo hidden")
    (host.tree / name).parent.mkdir(exist_ok=True)
    (host.tree / name).symlink_to(host.home / "private" / name)
    host.env["PATH"] += f":{host.tree}/bin"
    assert "hidden" not in (await host.run(f"tool; {secret}")).output


async def test_the_way_to_the_work_tree_cannot_be_moved(host):
    async with host.open() as box:
        assert (await box.run(f"mv {host.root} {host.root}-moved", seconds=60)).exit_code
        assert await box.run("cat a.txt", seconds=60) == Outcome(0, "one\n")


async def test_the_operator_can_show_another_path(host):
    sdk = host.write(host.root / "sdk/readme", "shown")
    settings = host.settings(readable=str(sdk.parent))
    host.settings = lambda: settings
    assert await host.run(f"cat {sdk}") == Outcome(0, "shown")


def test_system_settings_that_only_their_owner_may_read_are_hidden(host, monkeypatch):
    monkeypatch.setattr(toolchains, "_ROOT", host.root)
    public = host.write(host.root / "etc/pki/tls/certs/bundle.crt", "")
    private = {
        host.write(path, "", 0o600) for path in (public.with_name("a.key"), host.root / "usr/local/etc/a/b")
    }
    assert toolchains.Toolchains({"PATH": "", "HOME": str(host.home)}, host.tree).hidden == private
