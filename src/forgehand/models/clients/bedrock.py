"""Amazon Bedrock's Converse API."""

from typing import Any

import boto3  # type: ignore[import-untyped]
import httpx2
from botocore import UNSIGNED  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from pydantic_ai.models import Model
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from forgehand.models.clients import TIMEOUT
from forgehand.models.spec import ModelSpec


def connect(spec: ModelSpec, http: httpx2.AsyncClient) -> Model:
    """With neither an API key nor an access key, boto3 looks for a profile or a role as it usually does."""
    endpoint, variables = spec.endpoint, spec.endpoint.variables
    session = boto3.Session(
        aws_access_key_id=variables.get("AWS_ACCESS_KEY_ID"),
        aws_secret_access_key=variables.get("AWS_SECRET_ACCESS_KEY"),
        aws_session_token=variables.get("AWS_SESSION_TOKEN"),
        region_name=variables.get("AWS_REGION") or variables.get("AWS_DEFAULT_REGION"),
        profile_name=variables.get("AWS_PROFILE"),
    )
    config = Config(
        signature_version=UNSIGNED if endpoint.key else "v4",
        retries={"total_max_attempts": 1},
        connect_timeout=TIMEOUT.connect,
        read_timeout=3600,
        max_pool_connections=64,
    )
    client = session.client("bedrock-runtime", config=config, endpoint_url=endpoint.url or None)

    def add_api_key(request: Any, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {endpoint.key}"

    if endpoint.key:  # boto3 takes an API key only from the process's environment.
        client.meta.events.register("before-send", add_api_key)
    return BedrockConverseModel(spec.model_id, provider=BedrockProvider(bedrock_client=client))
