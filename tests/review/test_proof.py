import pytest

from forgehand.publish.markdown import inline_body
from tests.support.model import Reply, submit
from tests.support.reviews import AFTER, claim, finds

PROVING = {"review": {"prove": True}}


def experiment(content="import stats\n\nassert stats.mean([]) == 0\n", **fields):
    return {
        "path": "tests/prove.py",
        "content": content,
        "command": "PYTHONPATH=. python3 tests/prove.py",
    } | fields


def proves_with(test):
    def answer(request):
        if "try_test" not in request.tools:
            return finds(claim())(request)
        return submit(test=test) if request.turn else Reply(tool="try_test", arguments=test)

    return answer


@pytest.fixture(autouse=True)
def change(review, repo):
    repo.write({"stats.py": AFTER})


async def test_a_test_that_passes_before_and_fails_after_is_the_proof(review, repo, model):
    model.answer = proves_with(experiment())
    result = await review(**PROVING)
    assert result.failure is None
    (finding,) = result.findings
    assert "Before the change: exit code 0" in model.requests[-1].text
    assert "ZeroDivisionError" in finding.proof.output
    assert "assert stats.mean([]) == 0" in inline_body(finding, show_suggestion=False)
    assert repo.git("status", "--porcelain") == " M stats.py"
    again = await review(**PROVING)
    assert (again.findings, again.usage.model_calls) == ((finding,), 0)


@pytest.mark.parametrize(
    "test",
    [
        experiment("assert False\n"),
        experiment("pass\n"),
        experiment(path="stats.py"),
        experiment(path="../out.py"),
    ],
)
async def test_any_other_test_proves_nothing_and_the_finding_stays(review, model, test):
    model.answer = proves_with(test)
    result = await review(**PROVING)
    assert ([finding.proof for finding in result.findings], result.verdict) == ([None], "request_changes")
    assert "No test that passes before" in result.notes[0]


async def test_without_a_sandbox_nothing_runs_and_the_result_says_so(review, model):
    model.answer = proves_with(experiment())
    result = await review(**PROVING, sandbox={"kind": "runner"})
    assert (result.usage.model_calls, result.exit_code) == (1, 1)
    assert result.notes[0].startswith("No finding could be tested.")
