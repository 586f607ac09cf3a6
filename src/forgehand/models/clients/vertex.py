"""The Google Cloud project that serves Gemini or Claude."""

from dataclasses import dataclass

import google.auth
from google.auth.credentials import Credentials
from google.oauth2.credentials import Credentials as AccessToken

from forgehand.models.providers import Endpoint

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    location: str
    credentials: Credentials | None
    """None leaves it to the SDK to find Application Default Credentials."""


def find_project(endpoint: Endpoint) -> Project:
    variables = endpoint.variables
    credentials = None
    if endpoint.key:
        credentials = AccessToken(endpoint.key)  # type: ignore[no-untyped-call]
    elif path := variables.get("GOOGLE_APPLICATION_CREDENTIALS"):
        credentials, _ = google.auth.load_credentials_from_file(path, _SCOPES)  # type: ignore[no-untyped-call]
    return Project(
        variables["GOOGLE_CLOUD_PROJECT"], variables.get("GOOGLE_CLOUD_LOCATION", "global"), credentials
    )
