"""Credentials that a change adds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from forgehand.result import Finding
from forgehand.secrets.detection import Secret, find_secrets
from forgehand.secrets.pem import may_be_inside_block
from forgehand.secrets.randomness import is_stand_in, looks_random
from forgehand.secrets.scanner import matching_rule
from forgehand.vcs.change import Change, FileChange, decode, split_lines


class _Label(NamedTuple):
    name: str
    is_certain: bool


_LABELS = {
    "private_key": _Label("Private key", True),
    "aws_key_id": _Label("AWS access key", True),
    "github": _Label("GitHub token", True),
    "gitlab": _Label("GitLab token", True),
    "slack": _Label("Slack token", True),
    "stripe": _Label("Stripe live key", True),
    "anthropic": _Label("Anthropic API key", True),
    "openai": _Label("OpenAI API key", True),
    "npm": _Label("npm token", True),
    "webhook": _Label("Chat webhook URL", True),
    # These are often public by design, or expired.
    "google": _Label("Google API key", False),
    "jwt": _Label("JSON Web Token", False),
}
_ALLOWED = re.compile(
    r"(?:gitleaks|betterleaks|forgehand):allow|(?:trufflehog|kingfisher):ignore"
    r"|allowlist secret|\bnosec\b|\bS10[567]\b"
)
_ILLUSTRATIVE_PATH = re.compile(
    r"(?i:(?:^|[/_.-])(?:tests?|testing|testdata|testsuite|specs?|fixtures?|mocks?|examples?|samples?|demos?|docs?"
    r"|e2e|playground|snap|template)(?:[/_.-]|$)|\.(?:md|mdx|rst|adoc)$)|Tests?[./]"
)
_EXAMPLE_HOST = re.compile(r"^[^.]*$|^127\.|^0\.0\.0\.0$|(?:^|\.)(?:example|localhost|test|invalid)(?:\.|$)")
_SECRET_NAME = re.compile(r"secret|passw|private|_token$|(?:api|access|auth)[_.-]?(?:key|token)")
_AWS_SECRET_NAME = re.compile(r"aws.*secret|secret_?access_?key")
_MOST_SEARCHED = 1000
_PUBLIC_BY_DESIGN = re.compile(r"public|pub-|publishable|test|project-api|client|browser|-id\b")


def check(change: Change, files: Sequence[FileChange]) -> Iterable[Finding]:
    """`change` must not be masked."""
    found: dict[tuple[str, int], tuple[_Label, str]] = {}
    for file in files:
        for number, secret, value in _new_in_file(change, file):
            is_illustration = _ILLUSTRATIVE_PATH.search(file.path)
            label = _label_in_illustration(secret) if is_illustration else _label(secret, value)
            earlier = found.get((file.path, number))
            if label and (not earlier or label.is_certain > earlier[0].is_certain):
                found[file.path, number] = label, value
    held = _held_by_base(change, {value for _, value in found.values()})
    return [_finding(*place, label) for place, (label, value) in found.items() if value not in held]


def _new_in_file(change: Change, file: FileChange) -> list[tuple[int, Secret, str]]:
    added = list(_added(change, file)) if file.kind == "text" else []
    before = decode(change.base.read(file.old_path) or b"") if added else ""
    return [(number, secret, value) for number, secret, value in added if value not in before]


def _added(change: Change, file: FileChange) -> Iterator[tuple[int, Secret, str]]:
    """The line, kind and value of each secret on an added line. A private key counts once."""
    added = {line.new: line.text for line in file.lines("+") if line.new}
    text, numbers = "\n".join(added.values()), list(added)
    if may_be_inside_block(text) and b"PRIVATE KEY" in (content := change.head.read(file.path) or b""):
        text = "\n".join(split_lines(decode(content)))
        numbers = list(range(1, text.count("\n") + 2))
    lines = text.split("\n")
    allowed = (
        {index for index, line in enumerate(lines) if _ALLOWED.search(line)}
        if _ALLOWED.search(text)
        else set()
    )
    index = position = 0
    key_is_settled = False
    for secret in find_secrets(text):
        gap = text[position : secret.start]
        index, position = index + gap.count("\n"), secret.end
        value = text[secret.start : secret.end]
        if secret.kind == "private_key":
            if "PRIVATE KEY" in gap:
                key_is_settled = not allowed.isdisjoint((index - 2, index - 1))
            # An OpenSSH key's first line is the same in every key.
            if key_is_settled or (value.startswith("b3BlbnNzaC1rZXk") and len(value) <= 76):
                continue
        if numbers[index] in added and index not in allowed and not is_stand_in(value[:200]):
            key_is_settled = True
            if secret.kind != "base64":
                yield numbers[index], secret, value


def _held_by_base(change: Change, values: set[str]) -> set[str]:
    """The values that the change only moves or copies from another file."""
    if not values:
        return set()
    # A search may go on a command line, so it names only a scrap of each value.
    scraps = sorted({max(re.findall("[A-Za-z0-9]*", value), key=len)[-8:] for value in values})[
        :_MOST_SEARCHED
    ]
    paths = {match.path for match in change.base.search("|".join(scraps), limit=_MOST_SEARCHED)}
    texts = (decode(change.base.read(path) or b"") for path in paths)
    return {value for text in texts for value in values if value in text}


def _label(secret: Secret, value: str) -> _Label | None:
    if secret.kind == "prefixed":
        rule = matching_rule(value)
        return _Label(f"Credential ({rule})", True) if rule and not _PUBLIC_BY_DESIGN.search(rule) else None
    if secret.kind == "url_password":
        is_real = len(value) >= 8 and not value.isalpha() and not _EXAMPLE_HOST.search(secret.context)
        return _Label("Password in a URL", looks_random(value)) if is_real else None
    if secret.kind == "assigned":
        if len(value) == 40 and _AWS_SECRET_NAME.search(secret.context):
            return _Label("AWS secret access key", True)
        is_likely = len(value) >= 16 and _SECRET_NAME.search(secret.context) and looks_random(value)
        return _Label("Possible secret", False) if is_likely else None
    return _LABELS[secret.kind]


def _label_in_illustration(secret: Secret) -> _Label | None:
    """Tests and docs are full of made-up secrets. Only a vendor's token is worth a word there."""
    label = _LABELS.get(secret.kind)
    return (
        label._replace(is_certain=False)
        if label and label.is_certain and secret.kind != "private_key"
        else None
    )


def _finding(path: str, number: int, label: _Label) -> Finding:
    advice = (
        "Anyone who can read the repository can use it, even after the line is deleted. Revoke it"
        if label.is_certain
        else "If it is real and not meant to be public, revoke it"
    )
    return Finding(
        path=path,
        line=number,
        end_line=number,
        severity="blocker" if label.is_certain else "minor",
        category="security",
        confidence=0.95 if label.is_certain else 0.7,
        title=f"{label.name} written into the file",
        body=f"{advice}, and read the new one from the environment or a secret store. "
        "If it is harmless, put `gitleaks:allow` in a comment on the line.",
        source="check:secret",
    )
