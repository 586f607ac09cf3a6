"""Real installers and test runners, with the host's own toolchains."""

import json
import os
import sys
from pathlib import Path

import pytest

from forgehand.sandbox import Outcome


@pytest.fixture
def developer(host):
    host.env = {**os.environ, "TMPDIR": host.env["TMPDIR"]}
    host.env["PATH"] = f"{host.programs}:{host.env['PATH']}"
    return host


def registry_variables():
    return [name for name in os.environ if name.upper() in ("PIP_INDEX_URL", "NPM_CONFIG_REGISTRY")]


async def succeed(box):
    outcomes = await box.set_up(200)
    assert outcomes and not any(outcome.exit_code for outcome in outcomes), outcomes


async def test_a_pytest_project_installs_and_tests_offline(developer):
    developer.write(developer.tree / "requirements.txt", "pytest\nsix\n")
    test = "import six\n\ndef test_text():\n    assert six.ensure_text(b'a') == 'a'\n"
    developer.write(developer.tree / "test_text.py", test)
    setup = ["python3 -m venv ~/venv", "~/venv/bin/pip install -r requirements.txt"]
    async with developer.open(setup=setup, env=registry_variables()) as box:
        await succeed(box)
        assert "1 passed" in (await box.run("~/venv/bin/pytest", seconds=60)).output
        broken = await box.run("sed -i s/==/!=/ test_text.py; ~/venv/bin/pytest", seconds=60)
        assert broken.exit_code == 1 and "1 failed" in broken.output


async def test_an_npm_project_installs_and_tests_offline(developer):
    package = {"scripts": {"test": "uvu . test.js"}, "dependencies": {"ms": "2.1.3", "uvu": "0.5.6"}}
    test = """const {test} = require('uvu');
        test('parses', () => require('uvu/assert').is(require('ms')('2s'), 2000));
        test.run();"""
    developer.write(developer.tree / "package.json", json.dumps(package))
    developer.write(developer.tree / "test.js", test)
    async with developer.open(setup="npm install", env=registry_variables()) as box:
        await succeed(box)
        outcome = await box.run("npm test", seconds=60)
        assert outcome.exit_code == 0 and "Passed:    1" in outcome.output
    assert any((developer.cache / "npm").iterdir())


async def test_the_interpreter_that_runs_these_tests_works(host):
    host.env["PATH"] += f":{Path(sys.executable).parent}"
    command = f"{sys.executable} -c 'import multiprocessing, pytest, ssl; multiprocessing.Lock()'"
    assert await host.run(command) == Outcome(0, "")


def private(registry):
    return {
        "npmrc": {"registry": f"{registry.url}/npm", "scope": "acme", "token_env": "TOKEN"},
        "pip": {"index_url": f"{registry.url}/simple", "token_env": "TOKEN"},
    }


async def test_tokens_authenticate_setup_and_stay_out_of_the_agents_reach(developer, registry):
    developer.env["TOKEN"] = registry.token
    setup = ["npm install @acme/greet", "python3 -m pip install --target vendor greet", "env"]
    async with developer.open(setup=setup, **private(registry)) as box:
        outcomes = await box.set_up(200)
        assert [outcome.exit_code for outcome in outcomes] == [0, 0, 0], outcomes
        assert "=********" in outcomes[2].output and "7c41e9b05d" not in outcomes[2].output
        used = await box.run("node -e \"require('@acme/greet')\"; python3 vendor/greet.py", seconds=60)
        assert used == Outcome(0, "hello from npm\nhello from pip\n")
        assert await box.run("env > $TMPDIR/env; grep -rl 7c41e9b05d . $TMPDIR", seconds=60) == Outcome(1, "")
        assert box.warnings == ()


async def test_an_agent_with_the_network_can_use_the_registry(developer, registry):
    developer.env["TOKEN"] = registry.token
    outcome = await developer.run("npm view @acme/greet version", network=True, **private(registry))
    assert outcome == Outcome(0, "1.0.0\n")


async def test_an_unset_token_is_a_warning_and_setup_stops_at_the_failure(developer, registry):
    async with developer.open(setup=["npm install @acme/greet", "echo never"], **private(registry)) as box:
        [outcome] = await box.set_up(200)
    assert outcome.exit_code and "401" in outcome.output
    assert len(box.warnings) == 2
    assert all("TOKEN" in warning and "Do not retry installs" in warning for warning in box.warnings)
