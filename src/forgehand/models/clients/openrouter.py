"""OpenRouter, which has its own fields for reasoning and prompt caching."""

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.providers.openrouter import OpenRouterProvider

from forgehand.models.clients.openai import chat_profile, sdk_client
from forgehand.models.spec import ModelSpec


def connect(spec: ModelSpec, http: httpx2.AsyncClient) -> Model:
    provider = OpenRouterProvider(openai_client=sdk_client(spec, http))
    return OpenRouterModel(spec.model_id, provider=provider, profile=chat_profile(spec))
