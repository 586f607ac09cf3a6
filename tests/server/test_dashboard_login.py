"""Who gets into the dashboard."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from argon2 import PasswordHasher
from sqlalchemy import select, update

from forgehand.failures import ForgehandError
from forgehand.runs.tables import deliveries, sessions
from forgehand.server.app import create_app
from forgehand.server.dashboard.credentials import Credentials
from forgehand.server.dashboard.routes import dashboard_routes
from forgehand.server.dashboard.throttle import Throttle
from tests.support.dashboard import CONFIG, ENV, PASSWORD, add_scenes, deliver, open_service, script, visitor

HASHED = "admin: {username_env: ADMIN_NAME, password_hash_env: ADMIN_HASH}"


@pytest.fixture
def service(tmp_path):
    return open_service(tmp_path)


@pytest.fixture
def app(service):
    return create_app(service)


def proof_on(page):
    return re.search(r'name="proof" value="(\w+)"', page.text)[1]


def sign_in(client, password=PASSWORD, username="admin", **query):
    form = {"username": username, "password": password, "proof": proof_on(client.get("/dashboard/login"))}
    return client.post("/dashboard/login", data=form, params=query)


def signed_in(app):
    client = visitor(app)
    assert sign_in(client).status_code == 303
    return client


@pytest.mark.parametrize(("prefix", "asked"), [("", "/"), ("/review", "/review/"), ("/review", "/")])
def test_the_servers_own_address_leads_to_the_dashboard(tmp_path, prefix, asked):
    service = open_service(tmp_path, f"{CONFIG}\nserver: {{path_prefix: '{prefix}'}}")
    answer = visitor(create_app(service)).get(asked)
    assert (answer.status_code, answer.headers.get("location")) == (303, f"{prefix}/dashboard")


def guarded_addresses(service):
    for route in dashboard_routes(service):
        if not route.path.endswith(("/login", "/static", "/")):
            path = route.path_format.format(run_id="review", delivery_id=1, rest="other")
            yield "POST" if "POST" in route.methods else "GET", path


@pytest.mark.parametrize("token", ["", ENV["API_KEY"], ENV["HOOK_SECRET"], PASSWORD])
def test_every_address_needs_a_session_and_no_other_secret_is_one(service, app, token):
    add_scenes(service)
    client, addresses = visitor(app), list(guarded_addresses(service))
    headers = {"Authorization": f"Bearer {token}", "Cookie": f"forgehand_session={token}"}
    assert len(addresses) > 30
    for method, path in addresses:
        answer = client.request(method, path, headers=headers)
        if "/api" in path:
            assert (answer.status_code, answer.json()["category"]) == (401, "not_signed_in"), path
        else:
            assert answer.headers["location"].startswith("/dashboard/login"), path


@pytest.mark.parametrize(
    ("config", "env", "cause"),
    [
        ("{}", {}, "names no password"),
        (CONFIG, {"ADMIN_PASSWORD": " "}, "ADMIN_PASSWORD"),
        (HASHED, {"ADMIN_HASH": "$argon2id$"}, "ADMIN_NAME"),
        (HASHED, {"ADMIN_NAME": "root", "ADMIN_HASH": "=19=65536,t=3,p=4"}, "no argon2 hash"),
    ],
)
def test_without_an_admin_it_only_says_how_to_set_one_up(tmp_path, config, env, cause):
    service = open_service(tmp_path, config, **env)
    client = visitor(create_app(service))
    for method, path in [
        *guarded_addresses(service),
        ("GET", "/dashboard/login"),
        ("POST", "/dashboard/api/login"),
    ]:
        answer = client.request(method, path)
        assert answer.status_code == 403, path
        assert cause in answer.text
        assert "forgehand hash-password" in answer.text


def test_a_hash_and_a_password_together_are_refused(tmp_path):
    with pytest.raises(ForgehandError, match="not both"):
        open_service(tmp_path, "admin: {password_env: A, password_hash_env: B}")


def test_the_hash_that_the_command_makes_lets_only_its_password_in(tmp_path, cli):
    hashed = cli("hash-password", stdin="\ufeffpässword one\r\n").out
    client = visitor(create_app(open_service(tmp_path, HASHED, ADMIN_NAME="zoë", ADMIN_HASH=hashed)))
    tries = [(hashed.strip(), "zoë"), ("pässword one", "admin"), ("pässword one", "zoë")]
    assert [sign_in(client, *given).status_code for given in tries] == [401, 401, 303]
    short = cli("hash-password", "--json", stdin="short\n")
    assert (short.code, short.json["category"]) == (2, "invalid_usage")


def test_a_session_holds_in_another_process_until_it_signs_out(tmp_path, app):
    here, there = signed_in(app), visitor(create_app(open_service(tmp_path)))
    there.cookies.update(here.cookies)
    page = there.get("/dashboard")
    assert page.status_code == 200
    assert here.post("/dashboard/logout", data={"proof": proof_on(page)}).status_code == 303
    assert there.get("/dashboard").status_code == 303


def test_a_new_password_ends_every_session(tmp_path, app):
    client = visitor(create_app(open_service(tmp_path, ADMIN_PASSWORD="another password")))
    client.cookies.update(signed_in(app).cookies)
    assert client.get("/dashboard/api/runs").status_code == 401


def test_a_session_ends_after_its_lifetime(tmp_path):
    service = open_service(tmp_path, "admin: {password_env: ADMIN_PASSWORD, session_ttl_seconds: 600}")
    api = script(service)
    for age, status in ((590, 200), (601, 401)):
        with service.database.writing() as connection:
            connection.execute(update(sessions).values(started_at=time.time() - age))
        assert api.get("/runs").status_code == status


def test_only_the_token_that_a_login_gave_opens_anything(service, app):
    client = visitor(app)
    client.get("/dashboard/login")
    before = client.cookies["forgehand_session"]
    sign_in(client)
    with service.database.reading() as connection:
        stored = connection.scalars(select(sessions.c.key)).all()
    tokens = [client.cookies["forgehand_session"], before, client.cookies["forgehand_browser"], *stored]
    answers = [
        visitor(app).get("/dashboard/api/runs", headers={"Authorization": f"Bearer {t}"}) for t in tokens
    ]
    assert [answer.status_code for answer in answers] == [200, 401, 401, 401, 401]


def test_a_cookie_alone_changes_nothing(service, app):
    path, client = f"/deliveries/{deliver(service, 'queued')}/cancel", signed_in(app)
    own, foreign = (proof_on(one.get("/dashboard")) for one in (client, signed_in(app)))
    refused = [
        client.post(f"/dashboard{path}"),
        client.post(f"/dashboard/api{path}"),
        client.post(f"/dashboard{path}", data={"proof": foreign}),
        client.post(f"/dashboard{path}", data={"proof": "é"}),
        client.post(f"/dashboard{path}", data={"proof": own}, headers={"Sec-Fetch-Site": "same-site"}),
        client.post("/dashboard/logout"),
        visitor(app).post("/dashboard/login", data={"username": "admin", "password": PASSWORD, "proof": own}),
    ]
    assert {answer.status_code for answer in refused} == {403}
    assert client.get(f"/dashboard{path}").status_code == 404
    with service.database.reading() as connection:
        assert connection.scalar(select(deliveries.c.state)) == "queued"
    assert client.post(f"/dashboard{path}", data={"proof": own}).status_code == 303


def test_a_login_leads_back_to_the_wanted_page_and_never_elsewhere(app):
    client, wanted = visitor(app), "/dashboard/runs?q=acme%2Fshop%2312&status=failed"
    form = client.get(client.get(wanted).headers["location"])
    given = {"username": "admin", "password": PASSWORD, "proof": proof_on(form)}
    assert client.post(str(form.url), data=given).headers["location"] == wanted
    for hostile in (
        "//x.example",
        "https://x.example",
        "/\\x.example",
        "/../..//x.example",
        "@x.example",
        "/a\n",
    ):
        assert sign_in(visitor(app), next=hostile).headers["location"] == "/dashboard"


@pytest.mark.parametrize(
    ("base_url", "server", "is_secure"),
    [
        ("http://d.test", "{}", False),
        ("https://d.test", "{}", True),
        ("http://d.test", "{public_url: 'https://d.test'}", True),
    ],
)
def test_cookies_are_kept_from_scripts_other_paths_and_plain_http(tmp_path, base_url, server, is_secure):
    app = create_app(open_service(tmp_path, f"{CONFIG}server: {server}"))
    client = visitor(app, base_url=base_url)
    client.headers["Cookie"] = "forgehand_session=before"
    cookies = sign_in(client).headers.get_list("set-cookie")
    assert len(cookies) == 2
    for cookie in cookies:
        flags = set(cookie.split("; "))
        assert {"HttpOnly", "SameSite=lax", "Path=/dashboard"} <= flags
        assert ("Secure" in flags) == is_secure


def test_a_guesser_is_stopped_and_the_admin_is_not(app):
    known = signed_in(app)
    known.cookies.delete("forgehand_session")
    guesser = visitor(app)
    assert [sign_in(guesser, "guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert sign_in(guesser).headers["retry-after"] == "60"
    assert sign_in(known).status_code == 303  # From the guesser's own address.
    assert sign_in(visitor(app, "203.0.113.2")).status_code == 303


def test_the_throttle_counts_networks_and_all_strangers_and_forgets():
    now = [0]
    throttle = Throttle(lambda: now[0])

    def admitted(addresses, browser=None):
        count = 0
        for address in addresses:
            try:
                count += bool(throttle.admit(address, browser))
            except ForgehandError:
                continue
        return count

    assert admitted(f"2001:db8::{n}" for n in range(9)) == 5
    assert admitted(f"::ffff:192.0.2.{n}" for n in range(200)) == 55
    now[0] = 59
    assert (admitted(["198.51.100.1"] * 9), admitted(["198.51.100.1"] * 9, "known")) == (0, 5)
    now[0] = 60
    assert admitted(["198.51.100.1"] * 9) == 5


def test_passwords_are_checked_one_at_a_time(tmp_path, monkeypatch):
    hashed = PasswordHasher(time_cost=1, memory_cost=8192).hash(PASSWORD)
    app = create_app(open_service(tmp_path, HASHED, ADMIN_NAME="admin", ADMIN_HASH=hashed))
    accept, threads = Credentials.accept, set()
    monkeypatch.setattr(
        Credentials, "accept", lambda *given: threads.add(threading.get_ident()) or accept(*given)
    )
    with visitor(app) as client, ThreadPoolExecutor(12) as pool:
        answers = pool.map(
            lambda _: client.post("/dashboard/api/login", json={"password": "guess"}), range(12)
        )
        assert sorted(answer.status_code for answer in answers) == [401] * 5 + [429] * 7
    assert len(threads) == 1


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"a" * 9000, 400), (b"{broken", 400), (b"\xff", 400), (b'{"password": "\\ud800", "username": 1}', 401)],
    ids=["large", "broken", "binary", "odd"],
)
def test_a_bad_login_body_gets_a_clear_refusal(app, body, status):
    assert visitor(app).post("/dashboard/api/login", content=body).status_code == status
