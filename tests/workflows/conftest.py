import pytest

from forgehand.workspace import scanners
from tests.support.workflows import Flows, phases
from tests.support.writing import CODE


@pytest.fixture(autouse=True)
def no_scanner(monkeypatch):
    """It would take seconds for the patch of each run that pauses. The workspace's tests cover it."""
    monkeypatch.setattr(scanners, "scan", lambda contents, env: [[] for _ in contents])


@pytest.fixture
def flows(repo, model, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGEHAND_HOME", str(tmp_path / "home"))
    repo.commit("Start", {"stats.py": CODE})
    model.answer = phases()
    return Flows(repo.path, tmp_path / "home", model.env)
