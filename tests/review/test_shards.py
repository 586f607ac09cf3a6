import threading

from forgehand.review.plan import Request
from tests.support.model import Reply, submit
from tests.support.reviews import AFTER, diff_of, finds, paths_in


def modules(count):
    return {f"pkg/module_{n:02}.py": f"SETTING_{n} = 'value of module {n}'\n" for n in range(count)}


def shards(model):
    return [request for request in model.requests if paths_in(request)]


async def test_shards_run_in_parallel_see_the_outline_and_give_one_summary(review, repo, model):
    repo.write(modules(25))
    together = threading.Barrier(3, timeout=30)

    def answer(request):
        if not paths_in(request):
            return submit(summary="The merged summary.")
        together.wait()
        return submit(summary=f"Adds {paths_in(request)[0]}.", findings=[])

    model.answer = answer
    result = await review()
    assert sorted(len(paths_in(request)) for request in shards(model)) == [5, 10, 10]
    assert all("module_00.py" in request.text and "module_24.py" in request.text for request in shards(model))
    assert (result.summary, result.verdict, result.usage.model_calls) == ("The merged summary.", "approve", 4)
    assert {entry.path: entry.status for entry in result.coverage} == dict.fromkeys(modules(25), "reviewed")


async def test_concurrency_is_a_limit(review, repo, model):
    repo.write(modules(40))
    slots, over = threading.Semaphore(2), []

    def answer(request):
        taken = slots.acquire(blocking=False)
        over.append(not taken)
        threading.Event().wait(0.05)
        slots.release()
        return submit(summary="Same.", findings=[])

    model.answer = answer
    await review(review={"concurrency": 2})
    assert over == [False] * 4


async def test_related_files_share_a_shard(review, repo, model):
    repo.write(
        modules(25) | {"aaa.py": "def parse_header(text):\n    return text\n", "tests/test_aaa.py": "x = 1\n"}
    )
    repo.write({"zzz.py": "from aaa import parse_header\n\nparse_header('a')\n"})
    await review()
    assert any(
        {"aaa.py", "zzz.py", "tests/test_aaa.py"} <= set(paths_in(request)) for request in shards(model)
    )


async def test_an_oversized_file_is_split_and_every_line_reaches_the_model(review, repo, model):
    lines = [f"the value on line {n} is {n * 7919}" for n in range(3000)]
    repo.write({"big.txt": "\n".join([*lines, "wide " * 9000])})
    result = await review(context_window=8000)
    sent = "\n".join(diff_of(request) for request in model.requests)
    assert all(f"+{line}\n" in sent for line in lines)
    assert sent.count("wide") >= 8970  # A few are cut in two.
    assert max(request.tokens for request in model.requests) < 8000
    assert [(entry.path, entry.status) for entry in result.coverage] == [("big.txt", "reviewed")]


async def test_a_shard_that_overflows_is_split_and_the_review_goes_on(review, repo, model):
    repo.write(modules(8))
    overflow = Reply("This model's maximum context length is 8192 tokens.", status=400)
    model.answer = lambda request: overflow if len(paths_in(request)) > 2 else finds()(request)
    result = await review()
    assert (result.status, {entry.status for entry in result.coverage}) == ("complete", {"reviewed"})


async def test_an_overflow_that_no_split_cures_is_named(review, repo, model):
    repo.write({"stats.py": AFTER})
    model.answer = lambda request: Reply("This model's maximum context length is 100 tokens.", status=400)
    result = await review()
    assert (result.status, result.failure.category, result.verdict) == ("failed", "context_overflow", None)


async def test_the_prompt_holds_evidence_instructions_and_steering(review, repo, model):
    repo.commit(
        "More",
        {
            "report.py": "from stats import mean\n\n\ndef report():\n    return mean(load_scores())\n",
            "AGENTS.md": "The root rule.",
            "pkg/CLAUDE.md": "The nested rule.",
            "other/AGENTS.md": "Another folder's rule.",
        },
    )
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    repo.commit("Link")
    repo.write({"stats.py": AFTER, "pkg/a.py": "x = 1\n"})
    await review(Request("focus on the migration"), review={"language": "French", "exclusions": ["typos"]})
    (text,) = (request.text for request in model.requests)
    for expected in ("mean(load_scores())", "The nested rule.", "focus on the migration", "French", "typos"):
        assert expected in text
    assert text.count("The root rule.") == 1
    assert "Another folder's rule." not in text
