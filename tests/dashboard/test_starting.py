"""A first visit: no streams yet, keys, and the API reference."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.dashboard.visit import create, fill, normals, press, send
from tests.service import Service

WRITER, READER = "secret-to-write", "secret-to-read"
HEADERS = {"Authorization": f"Bearer {WRITER}"}


@pytest.fixture(scope="module")
def locked():
    with Service(env={"MIXMETER_API_KEYS": WRITER, "MIXMETER_READ_KEYS": READER}) as running:
        yield running


def give(page, key):
    fill(page, {"Key": key})
    press(page, "Use key")


@pytest.mark.skipif(not shutil.which("curl"), reason="the commands that the page shows need curl")
def test_with_no_streams_it_shows_commands_that_work(visit, locked):
    page = visit("/", at=locked, refusals=[401])
    give(page, READER)
    expect(page.get_by_text("There are no streams yet")).to_be_visible()
    commands = page.locator("pre").inner_text()
    with_key = commands.replace("curl", f"curl --fail --noproxy '*' -H 'Authorization: Bearer {WRITER}'")
    subprocess.run(["sh", "-ec", with_key], check=True, capture_output=True)
    expect(page.get_by_text("5 observations")).to_be_visible()
    locked.http.delete("/v1/streams/line-4", headers=HEADERS)


def test_keys_are_asked_for_when_needed_and_stay_out_of_addresses(visit, locked, name):
    create(locked, name, normals(good=0, faulty=3), headers=HEADERS)
    page = visit(f"/#/streams/{name}", at=locked, refusals=[401, 403])
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    give(page, "secret-but-wrong")
    expect(page.get_by_text("That key is not one of this service's")).to_be_visible()
    give(page, READER)
    expect(page.get_by_text("No observations yet")).to_be_visible()

    page.reload()
    send(page, {"Observations": "0.5\n2.5"})
    expect(page.get_by_text("This key may only read")).to_be_visible()
    give(page, WRITER)
    expect(page.get_by_role("status")).to_have_text("Counted 2 observations.")
    assert page.evaluate("localStorage.length") == 0

    press(page, "Key")
    press(page, "Forget key")
    expect(page.get_by_text("This service needs a key")).to_be_visible()
    assert addresses and not [address for address in (*addresses, page.url) if "secret" in address]
    locked.http.delete(f"/v1/streams/{name}", headers=HEADERS)


def test_the_api_reference_works_offline(visit):
    page = visit("/")
    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_text("/v1/fits/file").click()
    expect(page.get_by_text("For grouped data: how often each value was seen.").first).to_be_visible()


def test_files_need_no_key_and_the_routes_for_samples_do(locked):
    assert locked.http.get("/").status_code == locked.http.get("/static/main.js").status_code == 200
    for path in ("/v1/fits/file", "/v1/calibrations/file"):
        assert locked.http.post(path).status_code == 401
        assert locked.http.post(path, headers={"Authorization": f"Bearer {READER}"}).status_code == 403
