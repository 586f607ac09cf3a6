"""Every example event that GitHub publishes, as it is and with fields changed."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgehand.forges.events import Actor, Event, Ignored, Remark, parse_event
from forgehand.forges.records import Repo, Subject
from tests.support.npm import npm_file

SERVER = "http://127.0.0.1"
PRODUCTS = ("api.github.com", "ghes-31", "ghes-32", "ghes-33", "ghes-34", "ghes-35")
HANDLED = {
    ("pull_request", "opened"): "opened",
    ("pull_request", "reopened"): "reopened",
    ("pull_request", "ready_for_review"): "ready",
    ("pull_request", "synchronize"): "pushed",
    ("issue_comment", "created"): "commented",
    ("pull_request_review_comment", "created"): "commented",
    ("pull_request_review", "submitted"): "reviewed",
    ("issues", "opened"): "opened",
    ("issues", "labeled"): "labelled",
    ("issues", "assigned"): "assigned",
}


@pytest.fixture(scope="module")
def examples():
    """Pairs of name and payload, for github.com and each version of Enterprise Server."""
    files = (npm_file("@octokit/webhooks-examples", "7.6.1", f"{name}/index.json") for name in PRODUCTS)
    indexes = [json.loads(file.read_bytes()) for file in files]
    return [(event["name"], payload) for index in indexes for event in index for payload in event["examples"]]


@pytest.fixture(scope="module")
def example(examples):
    def first(name, action):
        return copy.deepcopy(next(p for n, p in examples if (n, p.get("action")) == (name, action)))

    return first


def test_every_example_parses_or_is_skipped_with_a_reason(examples):
    seen = set()
    for name, payload in examples:
        event, key = parse_event("github", SERVER, name, payload), (name, payload.get("action"))
        if key in HANDLED:
            assert (event.action, event.actor.login) == (HANDLED[key], payload["sender"]["login"])
            assert event.repo == Repo("github", SERVER, payload["repository"]["full_name"])
            seen.add(key)
        else:
            assert event.reason in {"event_not_handled", "edited"}
    assert seen == set(HANDLED)


def test_the_authors_association_is_not_lent_to_whoever_pushed(example):
    payload = example("pull_request", "synchronize")
    assert parse_event("github", SERVER, "pull_request", payload).actor.association == "owner"
    payload["sender"] = {"login": "other", "type": "User"}
    assert parse_event("github", SERVER, "pull_request", payload).actor == Actor("other")


@pytest.mark.parametrize("sender", [{"login": "Copilot", "type": "Bot"}, {"login": "x[bot]", "type": "User"}])
def test_bots(example, sender):
    payload = example("issue_comment", "created") | {"sender": sender}
    assert parse_event("github", SERVER, "issue_comment", payload).actor == Actor(
        sender["login"], is_bot=True
    )


def test_a_comment_on_a_pull_request_comes_as_one_on_an_issue(example):
    payload = example("issue_comment", "created")
    number = payload["issue"]["number"]
    assert parse_event("github", SERVER, "issue_comment", payload).subject == Subject(number, is_pull=False)
    payload["issue"]["pull_request"] = {}
    assert parse_event("github", SERVER, "issue_comment", payload).subject == Subject(number)


def test_reviews_and_their_comments(example):
    payload = example("pull_request_review", "submitted")
    payload["review"] |= {"id": 5, "state": "changes_requested", "body": None}
    event = parse_event("github", SERVER, "pull_request_review", payload)
    assert (event.verdict, event.remark) == ("request_changes", Remark("", review_id="5"))

    payload = example("pull_request_review_comment", "created")
    payload["comment"] |= {"id": 6, "pull_request_review_id": 5, "body": "Why?"}
    assert parse_event("github", SERVER, "pull_request_review_comment", payload).remark == Remark(
        "Why?", "6", True, "5"
    )


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(data=st.data(), junk=st.sampled_from([None, True, 1.5, "", "x", [], [1], {}]))
def test_a_damaged_payload_never_raises(example, data, junk):
    name, action = data.draw(st.sampled_from(sorted(HANDLED)))
    holder = payload = example(name, action)
    key = data.draw(st.sampled_from(sorted(payload)))
    if isinstance(payload[key], dict) and data.draw(st.booleans()):
        holder, key = (
            payload[key],
            data.draw(st.sampled_from(["id", "number", "body", "user", "login", "full_name"])),
        )
    holder[key] = junk
    for kind in ("github", "gitlab", "gitea"):
        assert isinstance(parse_event(kind, SERVER, name, payload), Event | Ignored)
