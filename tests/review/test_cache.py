import pytest

from forgehand.review.plan import Request
from tests.support.model import Reply, submit
from tests.support.reviews import AFTER, claim, finds, paths_in

MANY = {f"pkg/m{n}.py": f"VALUE_{n} = {n}\n" for n in range(24)}


def statuses(result):
    return {entry.path: entry.status for entry in result.coverage}


async def test_an_unchanged_change_costs_no_call(review, repo, model):
    repo.write(MANY | {"stats.py": AFTER})
    model.answer = lambda request: finds(claim(), summary=str(paths_in(request)))(request)
    first, second = await review(), await review()
    assert (first.usage.model_calls, second.usage.model_calls) == (4, 0)
    assert (second.findings, second.summary) == (first.findings, "The merged summary.")
    assert set(statuses(second).values()) == {"cached"}
    assert (await review(Request(use_cache=False))).usage.model_calls == 4


async def test_a_push_pays_only_for_the_files_that_it_touched(review, repo, model):
    repo.write(MANY | {"stats.py": AFTER})
    model.answer = finds(claim())
    await review()
    repo.write({"pkg/m3.py": "VALUE_3 = 0\n", "new.py": "NEW = 1\n"})
    result = await review()
    assert {path for path, status in statuses(result).items() if status == "reviewed"} == {
        "pkg/m3.py",
        "new.py",
    }
    assert [finding.title for finding in result.findings] == ["Division by zero"]


async def test_changed_evidence_is_paid_for(review, repo, model):
    repo.commit("Helper", {"limits.py": "def ceiling_for(user):\n    return 10\n"})
    repo.write(
        {"api.py": "from limits import ceiling_for\n\nLIMIT = ceiling_for('me')\n", "other.py": "y = 1\n"}
    )
    await review()
    repo.write({"limits.py": "def ceiling_for(user):\n    return None\n"})
    assert statuses(await review()) == {"api.py": "reviewed", "limits.py": "reviewed", "other.py": "cached"}


@pytest.mark.parametrize(
    "other",
    [
        {"model": "openai/gpt-4.1-mini"},
        {"review": {"strictness": 3}},
        {"instructions": "Be brief."},
        {"thinking": "high"},
    ],
)
async def test_model_and_settings_are_part_of_the_key(review, repo, other):
    repo.write({"stats.py": AFTER})
    await review()
    assert statuses(await review(**other)) == {"stats.py": "reviewed"}


async def test_a_claim_about_another_file_lapses_with_its_cause(review, repo, model):
    repo.commit("Caller", {"caller.py": "print(average([]))\n"})
    repo.write({"stats.py": AFTER, "other.py": "y = 1\n"})
    model.answer = lambda request: submit(
        summary="", findings=[claim(path="caller.py", quote="print(average([]))")]
    )
    assert len((await review()).findings) == len((await review()).findings) == 1
    repo.write({"stats.py": AFTER.replace("len(values)", "(len(values) or 1)")})
    model.answer = finds()
    assert (await review()).findings == ()


async def test_only_what_failed_is_paid_for_again(review, repo, model):
    repo.write(MANY)
    model.answer = lambda request: Reply("Hmm.") if "pkg/m0.py" in paths_in(request) else finds()(request)
    first = await review()
    model.answer = finds()
    second = await review()
    assert (first.status, first.verdict, first.exit_code, second.verdict) == ("partial", None, 3, "approve")
    assert statuses(second) == {
        path: "reviewed" if status == "unreviewed" else "cached" for path, status in statuses(first).items()
    }


async def test_a_fallbacks_answer_is_disclosed_and_not_kept_as_the_models(review, repo, model):
    repo.write({"stats.py": AFTER})
    model.answer = lambda request: (
        Reply(status=503) if request.body["model"] == "gpt-4.1" else finds()(request)
    )
    settings = {"rate_limit": {"max_retries": 0, "fallback_models": ["openai/gpt-4.1-mini"]}}
    assert "openai/gpt-4.1-mini" in " ".join((await review(**settings)).notes)
    assert statuses(await review(**settings)) == {"stats.py": "reviewed"}
