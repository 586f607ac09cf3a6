"""The examinations that every installation gets. A door may add its own to them."""

from collections.abc import AsyncIterator, Mapping
from functools import partial

from forgehand.config.layers import Configuration
from forgehand.config.schema import Settings
from forgehand.failures import ForgehandError
from forgehand.forges.records import Repo
from forgehand.onboarding import forge, machine, model
from forgehand.onboarding.checks import Check, Examination
from forgehand.secrets.host import Redactor


def examinations(
    env: Mapping[str, str], configuration: Configuration | ForgehandError, repo: Repo | None, redact: Redactor
) -> dict[str, Examination]:
    """With broken settings no model is tried, because the policy on providers is not known."""
    settings = configuration.settings if isinstance(configuration, Configuration) else None
    return {
        "forgehand": machine.versions,
        "git": partial(machine.git, env),
        "Data folder": partial(machine.data_folder, env),
        "Settings": partial(_settings, configuration),
        "Sandbox": partial(machine.sandbox, (settings or Settings()).sandbox, env),
        "Model": partial(model.models, settings, env, redact) if settings else _no_model,
        "Token": partial(forge.token, repo, env),
    }


async def _settings(configuration: Configuration | ForgehandError) -> AsyncIterator[Check]:
    if isinstance(configuration, ForgehandError):
        raise configuration
    layers = dict.fromkeys(assignment.layer for assignment in configuration.assignments)
    yield Check("Settings", "ok", f"valid, from {', '.join(layers) or 'the defaults'}")
    for note in configuration.notes:
        yield Check("Settings", "warning", note, "Remove the key there, or ask the operator to allow it.")


async def _no_model() -> AsyncIterator[Check]:
    yield Check("Model", "skipped", "Not tried until the settings are valid.")
