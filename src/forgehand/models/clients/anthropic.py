"""Claude, from Anthropic or on Vertex AI."""

import httpx2
from anthropic import AsyncAnthropic, AsyncAnthropicVertex
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from forgehand.models.clients import TIMEOUT
from forgehand.models.spec import ModelSpec


def connect(spec: ModelSpec, http: httpx2.AsyncClient) -> Model:
    endpoint = spec.endpoint
    client: AsyncAnthropic | AsyncAnthropicVertex
    if spec.provider == "vertex":
        from forgehand.models.clients.vertex import find_project

        project = find_project(endpoint)
        client = AsyncAnthropicVertex(
            project_id=project.id,
            region=project.location,
            credentials=project.credentials,
            base_url=f"{endpoint.url}/v1" if endpoint.url else None,
            http_client=http,
            max_retries=0,
            timeout=TIMEOUT,
        )
    else:
        client = AsyncAnthropic(
            api_key=endpoint.key, base_url=endpoint.url, http_client=http, max_retries=0, timeout=TIMEOUT
        )
    return AnthropicModel(spec.model_id, provider=AnthropicProvider(anthropic_client=client))
