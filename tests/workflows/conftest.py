import pytest

from tests.support.workflows import Flows, phases
from tests.support.writing import CODE


@pytest.fixture
def flows(repo, model, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGEHAND_HOME", str(tmp_path / "home"))
    repo.commit("Start", {"stats.py": CODE})
    model.answer = phases()
    return Flows(repo.path, tmp_path / "home", model.env)
