import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.visit import PATIENCE, Visit
from tests.service import Service

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    """By module, as Playwright keeps an event loop running, beside which no async test can run."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the dashboard's tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture(scope="session")
def service():
    with Service() as running:
        yield running


@pytest.fixture
def name():
    return f"s-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def visit(browser, service):
    """Opens a page. The test fails if the page logs an error, opens an alert or asks another host."""
    visits = []

    def open_page(address, at=service, **options):
        visits.append(Visit(browser, at.url, **options))
        visits[-1].page.goto(at.url + address)
        return visits[-1].page

    yield open_page
    for each in visits:
        each.page.context.close()
    assert [fault for each in visits for fault in each.faults] == []
