"""Which models a run uses. Nothing here loads a model library or touches the network."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice

from forgehand.config.schema import ModelOverrides, Settings
from forgehand.failures import ForgehandError
from forgehand.models.providers import (
    PROVIDERS,
    Endpoint,
    find_endpoint,
    find_provider,
    first_set,
    is_allowed,
)
from forgehand.models.spec import ModelSpec

ASSUMED_WINDOW = 32_768
_USUAL_WINDOW = 128_000
_OUTPUT_TOKENS = 16_000


def choose_models(
    settings: Settings, env: Mapping[str, str], name: str | None = None
) -> tuple[ModelSpec, ...]:
    """The model and then its fallbacks, or nothing where only the built-in checks can run."""
    main = settings.model or _default_model(settings, env)
    first = name or main
    if first is None and first_set(PROVIDERS["azure"].key_variables, env):
        raise ForgehandError(
            "no_model",
            "An Azure key is set, but only you know the name of your deployment.",
            next_step="Set `model` to `azure/DEPLOYMENT`, or to `none` for the built-in checks only.",
        )
    if first is None or first == "none":
        return ()
    names = dict.fromkeys(n for n in (first, *settings.rate_limit.fallback_models) if n != "none")
    return tuple(_describe(n, _overrides(n, main, settings), settings, env) for n in names)


def dry_run_model(settings: Settings, env: Mapping[str, str]) -> ModelSpec:
    """The model that a review would use. Where there is none, a stand-in named `none` with a usual window."""
    name = settings.model or _default_model(settings, env)
    if name and name != "none":
        return _describe(name, _overrides(name, name, settings), settings, env, dry_run=True)
    return ModelSpec(
        name="none",
        endpoint=Endpoint("chat", key_variable="", url="", key="", variables={}),
        context_window=settings.context_window or _USUAL_WINDOW,
        max_output_tokens=0,
        retry_output_tokens=0,
        thinking=None,
        tool_calls=True,
        price=None,
        window_is_assumed=True,
        output_parameter="",
    )


def _default_model(settings: Settings, env: Mapping[str, str]) -> str | None:
    # A key that the user has pointed at a server of their own is the one that they mean to use.
    by_intent = sorted(PROVIDERS.items(), key=lambda item: not first_set((item[1].url_variable,), env))
    for name, provider in by_intent:
        if provider.default_model and first_set(provider.key_variables, env) and is_allowed(name, settings):
            return f"{name}/{provider.default_model}"
    return None


def _overrides(name: str, main: str | None, settings: Settings) -> ModelOverrides:
    listed = settings.models.get(name) or ModelOverrides.model_construct()
    if name != main:
        return listed
    fields = ModelOverrides.model_fields
    top = {key: value for key in fields if (value := getattr(settings, key)) != fields[key].default}
    return listed.model_copy(update=top)


def _describe(
    name: str, overrides: ModelOverrides, settings: Settings, env: Mapping[str, str], *, dry_run: bool = False
) -> ModelSpec:
    provider_name, _, model_id = name.partition("/")
    provider = find_provider(provider_name, settings)
    endpoint = find_endpoint(name, provider, env, dry_run=dry_run)
    entry = _look_up(model_id, provider.catalogue_id, endpoint.url)
    known_window = overrides.context_window or (entry and entry.context_window)
    window = known_window or ASSUMED_WINDOW
    usual_output = _OUTPUT_TOKENS * (2 if overrides.thinking in ("high", "xhigh") else 1)
    output = overrides.max_output_tokens or min(usual_output, window // 4)
    return ModelSpec(
        name=name,
        endpoint=endpoint,
        context_window=window,
        max_output_tokens=output,
        retry_output_tokens=overrides.max_output_tokens or 2 * output,
        thinking=overrides.thinking,
        tool_calls=overrides.tool_calls,
        price=_price(overrides, entry),
        window_is_assumed=not known_window,
        # Several servers silently ignore the newer name, which would lift the cap. A refusal is adapted to.
        output_parameter="max_completion_tokens" if provider_name == "azure" else "max_tokens",
    )


def _look_up(model_id: str, catalogue_id: str | None, url: str) -> ModelInfo | None:
    for provider_id, provider_url in ((None, url), (catalogue_id, None)):
        if provider_id or provider_url:
            try:
                return get_snapshot().find_provider_model(model_id, None, provider_id, provider_url)[1]
            except LookupError:
                continue
    return None


def _price(overrides: ModelOverrides, entry: ModelInfo | None) -> ModelPrice | None:
    if own := overrides.price:
        return ModelPrice(input_mtok=Decimal(str(own.input)), output_mtok=Decimal(str(own.output)))
    listed = entry.get_prices(datetime.now(UTC)) if entry else None
    return listed if listed and listed.input_mtok is not None else None
