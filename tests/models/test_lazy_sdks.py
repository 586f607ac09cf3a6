"""Through the command, because the SDKs may already be loaded in the tests' own process."""

from tests.support.model import Reply
from tests.support.reviews import AFTER, BEFORE, claim


def test_a_review_works_through_the_lazily_loaded_anthropic_sdk(cli, repo, model):
    repo.commit("Start", {"stats.py": BEFORE})
    repo.write({"stats.py": AFTER})
    call = {
        "type": "tool_use",
        "id": "toolu_1",
        "name": "submit",
        "input": {"summary": "S.", "findings": [claim()]},
    }
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [call],
    }
    usage = {"input_tokens": 10, "output_tokens": 10}
    model.answer = lambda request: Reply(body=message | {"stop_reason": "tool_use", "usage": usage})
    env = {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": model.origin}
    result = cli("review", "--json", "--model", "anthropic/claude-sonnet-4-5", cwd=repo.path, env=env).json
    assert (result["failure"], result["verdict"]) == (None, "request_changes")
