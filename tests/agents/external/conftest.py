import os
import shutil
from pathlib import Path

import pytest

from forgehand.review.plan import Request
from forgehand.tasks.review import ReviewTask
from forgehand.vcs.local import local_change
from tests.support.agent_clis import small_agent_settings
from tests.support.programs import program
from tests.support.reviews import AFTER, BEFORE, configuration, host_at


@pytest.fixture
def path():
    bwrap = Path(shutil.which("bwrap") or program("bwrap", "bubblewrap"))
    return os.pathsep.join([str(bwrap.parent), "/usr/bin", "/bin"])


@pytest.fixture
def small():
    return small_agent_settings()


@pytest.fixture
def review_on(repo, model, tmp_path, path):
    """Reviews a change to stats.py that divides by zero, on the agent with these settings."""
    repo.commit("Start", {"stats.py": BEFORE})
    (repo.path / "stats.py").write_text(AFTER)
    (tmp_path / "temp").mkdir()

    async def run(agent, /, path=path, **settings):
        host = host_at(tmp_path / "home", model.env | {"PATH": path, "TMPDIR": str(tmp_path / "temp")})
        task = ReviewTask(host, configuration(agent=agent, **settings), Request(use_cache=False))
        with local_change(repo.path) as change:
            return await task.run(change)

    return run
