"""A fake GitHub Enterprise Server, held to GitHub's published OpenAPI description and GraphQL schema."""

import pytest

from tests.support.github.stage import GitHubStage


@pytest.fixture
def github_stage(tmp_path_factory):
    with GitHubStage(tmp_path_factory.mktemp("github")).running() as stage:
        yield stage
