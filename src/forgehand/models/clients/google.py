"""Gemini, from the Gemini API or on Vertex AI."""

import httpx2
from google.genai import Client
from google.genai.types import HttpOptions, HttpRetryOptions
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from forgehand.models.clients import ssl_context
from forgehand.models.clients.vertex import find_project
from forgehand.models.spec import ModelSpec


def connect(spec: ModelSpec, http: httpx2.AsyncClient) -> Model:
    endpoint = spec.endpoint
    trust = ssl_context(spec)
    options = HttpOptions(
        base_url=endpoint.url or None,
        httpx_async_client=http,
        retry_options=HttpRetryOptions(attempts=1),
        # Otherwise the SDK loads the certificates again for each of its transports that we never use.
        client_args={"verify": trust},
        async_client_args={"verify": trust, "ssl": trust},
    )
    if spec.provider != "vertex":
        client = Client(vertexai=False, api_key=endpoint.key, http_options=options)
        return GoogleModel(spec.model_id, provider=GoogleProvider(client=client))
    project = find_project(endpoint)
    client = Client(
        vertexai=True,
        project=project.id,
        location=project.location,
        credentials=project.credentials,
        http_options=options,
    )
    return GoogleModel(spec.model_id, provider=GoogleCloudProvider(client=client))
