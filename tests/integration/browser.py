"""Real Chromium, which keeps a list of everything that went wrong on its pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def browsing(*allowed, **options):
    """`allowed` are the beginnings of the addresses that pages may ask for."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page(**options)
        page.faults, page.requested = [], []
        page.on("pageerror", lambda error: page.faults.append(error.stack))
        page.on("console", lambda line: line.type in ("error", "warning") and page.faults.append(line.text))
        page.on("request", lambda request: page.requested.append(request.url))
        page.on(
            "dialog",
            lambda dialog: (
                dialog.accept()
                if dialog.type == "confirm"
                else (page.faults.append(dialog.message), dialog.dismiss())
            ),
        )
        page.route(
            lambda url: not url.startswith((*allowed, "data:", "blob:")),
            lambda route: (page.faults.append(route.request.url), route.abort()),
        )
        yield page


def settled(page):
    expect(page.locator("h1").first).to_be_visible()
    expect(page.locator(".loading")).to_have_count(0)
    expect(page.locator(".chart:not(.js-plotly-plot)")).to_have_count(0)


def sign_in(page, url, key):
    page.goto(url)
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    settled(page)


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    expect(page.get_by_role("link", name=name, exact=True).first).to_have_attribute("aria-current", "page")
    settled(page)
