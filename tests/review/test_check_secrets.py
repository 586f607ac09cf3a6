import json

import pytest

from forgehand.review.checks import secrets
from forgehand.vcs.local import local_change
from tests.support.secrets import ALNUM, armoured, key_body, noise, tokens

TOKEN = tokens()["github"]
KEY = armoured(key_body())


@pytest.fixture
def found(repo):
    def check(after, before=None):
        repo.commit("Start", before)
        repo.write(after)
        with local_change(repo.path) as change:
            return list(secrets.check(change, change.files))

    return check


def places(findings):
    return [(finding.path, finding.line, finding.severity) for finding in findings]


def test_everyday_secrets_block_and_are_not_repeated(found):
    values = [*tokens().values(), noise(40, ALNUM + "/"), noise(16)]
    lines = [f'use("{token}")' for token in values[:-2]]
    lines += [f"aws_secret_access_key = {values[-2]}", f"postgres://app:{values[-1]}@db.acme.io/app"]
    findings = found({"app.py": "\r\n".join(lines)})
    assert places(findings) == [("app.py", number + 1, "blocker") for number in range(len(lines))]
    assert {finding.source for finding in findings} == {"check:secret"}
    assert not [value for value in values if value[-8:] in repr(findings)]


def test_the_scanner_judges_other_vendors_tokens(found):
    body = noise(32, "0123456789abcdef")
    [finding] = found({"app.py": f'a = "build_{body}"\nb = "shpat_{body}"\n'})
    assert (finding.line, finding.severity) == (2, "blocker")
    assert "shopify" in finding.title


def test_each_private_key_is_one_finding(found):
    files = {"a.pem": KEY + armoured(key_body(seed=1)), "b.json": json.dumps({"private_key": KEY})}
    assert places(found(files)) == [
        ("a.pem", 2, "blocker"),
        ("a.pem", 25, "blocker"),
        ("b.json", 1, "blocker"),
    ]


def test_a_key_replaced_between_its_old_header_and_footer_blocks(found):
    assert places(found({"a.pem": armoured(key_body(seed=1))}, {"a.pem": KEY})) == [("a.pem", 2, "blocker")]


def test_what_the_base_held_is_not_reported(found):
    before = {"a.py": f"a = '{TOKEN}'\n", "old.py": f"b = '{tokens()['npm']}'\n", "key.pem": KEY}
    after = {
        "a.py": f'renamed = "{TOKEN}"\n',
        "new.py": f"copy = '{tokens()['npm']}'\n",
        "copy.txt": f"x\n{KEY}",
    }
    assert found(after, before) == []


def test_examples_and_allowed_lines_are_not_reported(found):
    lines = [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "sk_live_" + "abcdefghijklmnopqrstuvwx",
        f"{TOKEN}  # gitleaks:allow",
        f"{TOKEN}  # pragma: allowlist secret",
        f"postgres://app:{noise(16)}@localhost/app",
        f"https://user:{noise(16)}@proxy.example.com",
        f'cache_key = "{noise(32)}"',
        "# gitleaks:allow",
        KEY,
        armoured(key_body(seed=1), "CERTIFICATE"),
    ]
    fixtures = {"tests/server.key": KEY, "src/TlsTest.java": KEY, "a_test.go": f'secret := "{noise(32)}"'}
    assert found({"app.py": "\n".join(lines), **fixtures}) == []


def test_a_doubtful_secret_does_not_block(found):
    files = {"README.md": TOKEN, "app.js": f'maps("AIza{noise(35)}")\nclientSecret = "{noise(32)}"'}
    assert places(found(files)) == [("README.md", 1, "minor"), ("app.js", 1, "minor"), ("app.js", 2, "minor")]
