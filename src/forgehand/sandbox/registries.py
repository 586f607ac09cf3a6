"""Point npm and pip at private registries. Tokens travel in variables, and are never written to a file."""

from collections.abc import Iterator, Mapping
from urllib.parse import quote

from forgehand.config.sandbox import NpmRegistry, PipIndex, Sandbox


def npmrc(settings: Sandbox) -> str:
    lines = []
    for number, entry in enumerate(settings.npmrc):
        scope = f"@{entry.scope.lstrip('@')}:" if entry.scope else ""
        lines.append(f"{scope}registry={entry.registry}\n")
        if entry.token_env:
            lines.append(f"{entry.registry.partition(':')[2]}:_authToken=${{{_npm_variable(number)}}}\n")
    return "".join(lines)


def variables(settings: Sandbox, env: Mapping[str, str]) -> dict[str, str]:
    """With an empty `env`, the same registries without their tokens."""
    # Yarn fails on an .npmrc that names an unset variable, so a missing token is an empty one.
    found = {_npm_variable(number): _token(entry, env) for number, entry in enumerate(settings.npmrc)}
    if index := settings.pip:
        token = _token(index, env)
        login = f"{quote(index.username, safe='')}:{quote(token, safe='')}@" if token else ""
        url = index.index_url.replace("://", f"://{login}", 1)
        found |= {"PIP_INDEX_URL": url, "UV_DEFAULT_INDEX": url}
    return found


def tokens(settings: Sandbox, env: Mapping[str, str]) -> set[str]:
    """Each token, in every spelling in which commands get it."""
    plain = {_token(entry, env) for _, entry in entries(settings)} - {""}
    return plain | {quote(token, safe="") for token in plain}


def warnings(settings: Sandbox, env: Mapping[str, str]) -> Iterator[str]:
    for key, entry in entries(settings):
        if entry.token_env and not _token(entry, env):
            yield (
                f"{entry.token_env}, which `sandbox.{key}` names, is not set, so packages from that registry "
                "cannot be installed. Do not retry installs: only the operator can fix this."
            )


def entries(settings: Sandbox) -> Iterator[tuple[str, NpmRegistry | PipIndex]]:
    yield from (("npmrc", entry) for entry in settings.npmrc)
    if settings.pip:
        yield "pip", settings.pip


def _token(entry: NpmRegistry | PipIndex, env: Mapping[str, str]) -> str:
    return env.get(entry.token_env or "", "").strip()


def _npm_variable(number: int) -> str:
    return f"FORGEHAND_NPM_TOKEN_{number}"
