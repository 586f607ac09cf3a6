"""A fake self-hosted GitLab, under a sub-path, whose project lies in nested groups.

GitLab publishes no package with its API description, so the fake follows its documentation and source.
"""

import pytest

from tests.support.gitlab.stage import GitLabStage


@pytest.fixture
def gitlab_stage(tmp_path_factory):
    with GitLabStage(tmp_path_factory.mktemp("gitlab")).running() as stage:
        yield stage
