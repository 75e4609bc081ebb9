"""Every planted bug can be reached, and every decoy behaves as its label says."""

import os
import shutil
import socket
import subprocess
import sys

import httpx2
import pytest

from benchmarks.origins import plant_witness, witnessed
from benchmarks.planted import CLINIC, EXPENSES, LIBRARY
from benchmarks.serving import serve

PASSWORD = "change-this-password"


def clinic_requests(connect):
    def logged_in(email):
        form = {"username": email, "password": PASSWORD}
        token = visitor.post("/auth/token", data=form).json()["access_token"]
        return connect(Authorization=f"Bearer {token}")

    visitor = connect()
    visitor.post("/auth/register", json={"email": "user@example.com", "password": PASSWORD})
    user, admin = logged_in("user@example.com"), logged_in("admin@example.com")

    patient = user.post("/patients", json={"name": "A", "greeting": "Hi {"}).json()["id"]
    yield "explicit null", user.patch(f"/patients/{patient}", json={"name": None})
    yield "stored text", user.get(f"/patients/{patient}/reminder")
    yield "behind login", user.get("/me/visits?weeks=0")
    yield "admin only", admin.get("/admin/last-slot?after=31")
    booked = user.post("/appointments", json={"patient_id": patient, "slot": 3}).json()["id"]
    user.post(f"/appointments/{booked}/cancel")
    yield "four steps", user.post(f"/appointments/{booked}/check-in")
    yield "equality", visitor.get("/hours?layout=door-sign")
    yield "membership", visitor.post("/quotes", json={"insurer": "northmutual"})
    yield "prefix", visitor.post("/referrals/check", json={"reference": "EXT/1"})
    yield "range", visitor.get("/procedures/74130")
    yield "arithmetic", visitor.get("/dosage?dose_mg=930")
    yield "after the handler", visitor.get("/doctors/2")
    yield "catch-all 500", visitor.get("/waiting-list?cursor=x")
    yield "deliberate 4xx", user.post(f"/appointments/{booked}/cancel")
    yield "deliberate 503", visitor.get("/lab-results")
    yield "caught exception", visitor.get("/open-on?day=x")
    yield "outbound call", visitor.get("/pharmacies")


def library_requests(connect):
    visitor, user, admin = connect(), connect(), connect()
    user.post("/register", data={"username": "reader", "password": PASSWORD})
    user.post("/login", data={"username": "reader", "password": PASSWORD})
    admin.post("/login", data={"username": "librarian", "password": PASSWORD})

    book = user.post("/books", json={"title": "Emma", "keyword": "("}).json()["id"]
    yield "explicit null", user.patch(f"/books/{book}", json={"title": None})
    yield "stored text", visitor.get(f"/books/{book}/highlighted")
    yield "behind login", user.get("/loans?per_page=0")
    yield "admin only", admin.get("/admin/members?sort=x")
    loan = user.post("/loans", json={"book_id": book}).json()["id"]
    user.post(f"/loans/{loan}/return")
    yield "four steps", user.post(f"/loans/{loan}/renew")
    yield "equality", visitor.get("/books?format=marc21")
    yield "membership", visitor.get("/branches?name=school-lane")
    yield "prefix", visitor.get("/lookup?q=isbn:1")
    yield "range", visitor.get("/shelves/91210")
    yield "arithmetic", visitor.post("/boxes/plan", json={"volumes": 40})
    yield "after the handler", visitor.get("/books/1/keywords?with_title=1")
    yield "catch-all 500", visitor.get("/new-arrivals?days=x")
    yield "deliberate 4xx", user.post("/loans", json={"book_id": 1})
    yield "deliberate 503", visitor.get("/ebooks")
    yield "caught exception", visitor.get("/events?month=x")
    yield "outbound call", visitor.get("/covers")


def expenses_requests(connect):
    def logged_in(username):
        form = {"username": username, "password": PASSWORD}
        token = visitor.post("/api/token/", json=form).json()["token"]
        return connect(Authorization=f"Token {token}")

    visitor = connect()
    visitor.post("/api/register/", json={"username": "traveller", "password": PASSWORD})
    user, admin = logged_in("traveller"), logged_in("admin")

    trip = user.post("/api/trips/", json={"name": "R&D fair"}).json()["id"]
    yield "explicit null", user.patch(f"/api/trips/{trip}/", json={"notes": None})
    yield "stored text", user.get(f"/api/trips/{trip}/export/")
    yield "behind login", user.get("/api/me/budget/?month=12")
    yield "admin only", admin.get("/api/audit/?since=x")
    claim = user.post("/api/claims/", json={"trip": trip, "cents": 900}).json()["id"]
    user.delete(f"/api/trips/{trip}/")
    yield "four steps", user.get(f"/api/claims/{claim}/receipt/")
    yield "equality", visitor.get("/policy/allowance/?region=offshore")
    yield "membership", visitor.get("/policy/currency/?code=JPY")
    yield "prefix", visitor.get("/policy/cost-centre/?ref=PRJ-x")
    yield "range", visitor.get("/policy/accounts/66410/")
    yield "arithmetic", visitor.post("/policy/mileage/", json={"one_way_km": 677})
    yield "after the handler", visitor.get("/policy/categories/?limits=1")
    yield "catch-all 500", visitor.get("/policy/deadline/?returned=x")
    yield "deliberate 4xx", visitor.get("/policy/tip/?cents=-1")
    yield "deliberate 503", visitor.get("/policy/card-feed/")
    yield "caught exception", visitor.get("/policy/tip/?cents=x")
    yield "outbound call", visitor.get("/policy/rates/")


APPS = {
    "clinic": (CLINIC, clinic_requests, ["-m uvicorn clinic.main:app --port {port}"]),
    "library": (LIBRARY, library_requests, ["-m flask --app library run --port {port}"]),
    "expenses": (
        EXPENSES,
        expenses_requests,
        [
            "manage.py migrate",
            "manage.py createsuperuser --no-input --username admin --email admin@example.com",
            "manage.py runserver --noreload {port}",
        ],
    ),
}
DECOY_STATUSES = {
    "deliberate 4xx": range(400, 500),
    "deliberate 503": [503],
    "caught exception": [200],
    "outbound call": [500],
}


@pytest.fixture
def dead_proxy():
    """Takes the apps' outbound calls, so that not even a name look-up leaves the machine."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


@pytest.mark.parametrize("name", APPS)
def test_each_bug_fails_at_its_own_site_and_decoys_do_not(name, tmp_path, dead_proxy):
    app, requests, commands = APPS[name]
    *preparation, start = [[sys.executable, *command.split()] for command in commands]
    repo = shutil.copytree(app.source, tmp_path / name)
    log = tmp_path / "witness.jsonl"
    plant_witness(tmp_path / "sitecustomize.py", log)
    env = {
        "PYTHONPATH": str(tmp_path),
        "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        "http_proxy": dead_proxy,
        "no_proxy": "",
    }
    for command in preparation:
        subprocess.run(command, cwd=repo, env=os.environ | env, check=True)

    outcomes, seen = {}, 0
    with serve(start, repo, env) as server:
        url = server.url

        def connect(**headers):
            headers["Connection"] = "close"
            return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60)

        probe = connect()
        for trigger, response in requests(connect):
            probe.get("/missing")  # a server may log a fault only after it has answered
            origins = witnessed(log)[seen:]
            seen += len(origins)
            matched = {bug.trigger for bug in app.bugs if any(map(bug.matches, origins))}
            outcomes[trigger] = (response.status_code, matched)

    for bug in app.bugs:
        assert outcomes.pop(bug.trigger) == (500, {bug.trigger})
    for decoy in app.decoys:
        status, matched = outcomes.pop(decoy.trigger)
        assert status in DECOY_STATUSES[decoy.trigger]
        assert not matched
    assert not outcomes
