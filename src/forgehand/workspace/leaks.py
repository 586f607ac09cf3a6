"""The secrets that a run adds, and its work without them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from forgehand.failures import ForgehandError
from forgehand.secrets.detection import find_secrets
from forgehand.secrets.host import REDACTED, Redactor
from forgehand.secrets.masking import MASK
from forgehand.secrets.randomness import is_stand_in
from forgehand.workspace import scanners
from forgehand.workspace.guards import listed
from forgehand.workspace.scanners import Leak

# A scanner passes over some of these, such as an AWS key's id with no secret key beside it.
_CERTAIN = ("private_key", "aws_key_id", "github", "gitlab", "slack", "stripe", "anthropic", "openai", "npm")


class Leaks:
    """Remembers the last scan, so that the patch of a refused commit does not wait for it again."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._redact = Redactor(env)
        self._scanned: dict[bytes, list[Leak]] = {}
        self._scanner_works = True

    def check(self, new: Sequence[tuple[str, bytes]], old: Sequence[bytes]) -> None:
        """Refuse a secret in these named contents, unless an old content held it."""
        contents = [content for _, content in new]
        self._scan([*contents, *old])
        found = self._added(contents, old)
        places = {
            f"{name}:{leak.line}": leak.rule
            for (name, _), leaks in zip(new, found, strict=True)
            for leak in reversed(leaks)
        }
        if places:
            shown = [f"{place} ({rule})" for place, rule in sorted(places.items())]
            message = _masked(listed(shown).encode(), (leak for leaks in found for leak in leaks)).decode()
            raise ForgehandError("secret_found", f"The change adds a secret: {message}.")

    def removed(self, new: Sequence[bytes], old: Sequence[bytes]) -> list[bytes | None]:
        """Each content with its new secrets masked, or None where one is encoded and cannot be cut out."""
        if self._scanner_works:
            with suppress(ForgehandError):  # Without a scanner, whatever looks like a secret is masked.
                self._scan([*new, *old])
        return [
            _masked(content, leaks) if all(_raw(leak) in content for leak in leaks) else None
            for content, leaks in zip(new, self._added(new, old), strict=True)
        ]

    def _scan(self, contents: Sequence[bytes]) -> None:
        if unknown := list(set(contents) - self._scanned.keys()):
            self._scanner_works = False
            self._scanned |= zip(unknown, scanners.scan(unknown, self._env), strict=True)
        self._scanned = {content: self._scanned[content] for content in contents}
        self._scanner_works = True

    def _added(self, new: Sequence[bytes], old: Sequence[bytes]) -> list[list[Leak]]:
        held = {leak.value for content in old for leak in self._scanned.get(content, ())}
        return [
            [
                leak
                for leak in (*self._scanned.get(content, ()), *self._by_shape(content))
                if leak.value not in held and not any(_raw(leak) in earlier for earlier in old)
            ]
            for content in new
        ]

    def _by_shape(self, content: bytes) -> Iterator[Leak]:
        text = content.decode(errors="surrogateescape")
        line, position = 1, 0
        for secret in find_secrets(text):
            line, position = line + text.count("\n", position, secret.start), secret.start
            value = text[secret.start : secret.end]
            if not self._scanner_works or (secret.kind in _CERTAIN and not is_stand_in(value[:200])):
                yield Leak(secret.kind, line, value)
        if self._redact(text) != text:
            for number, whole in enumerate(text.split("\n"), 1):
                if (hidden := self._redact(whole)) != whole:
                    before, after = hidden.partition(REDACTED)[0], hidden.rpartition(REDACTED)[2]
                    yield Leak(
                        "a secret of this machine", number, whole[len(before) : len(whole) - len(after)]
                    )


def _raw(leak: Leak) -> bytes:
    return leak.value.encode(errors="surrogateescape")


def _masked(content: bytes, leaks: Iterable[Leak]) -> bytes:
    for value in sorted(set(map(_raw, leaks)), key=len, reverse=True):
        content = content.replace(value, MASK.encode())
    return content
