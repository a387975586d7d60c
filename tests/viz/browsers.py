"""Chromium and Firefox behind the same few calls. Playwright cannot drive a stock Firefox."""

import os
import shutil
import time
from contextlib import contextmanager

import pytest
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]} on PATH")


class Page:
    def text(self, selector):
        return self.run(f"document.querySelector({selector!r})?.textContent")

    def until(self, expression, expected=True):
        deadline = time.monotonic() + 20
        while (found := self.run(expression)) != expected and time.monotonic() < deadline:
            time.sleep(0.02)
        assert found == expected, expression

    def open(self, url):
        self.go("about:blank")
        self.go(url)
        self.until("!!document.querySelector('#kinds button')")
        self.run("addEventListener('error', (event) => document.body.dataset.fault = event.message)")


class Chromium(Page):
    def __init__(self, page):
        self.go, self.run, self.click = page.goto, page.evaluate, page.click
        self.press, self.back, self.forward = page.keyboard.press, page.go_back, page.go_forward
        self.resize = lambda width: page.set_viewport_size({"width": width, "height": 900})


class Firefox(Page):
    def __init__(self, driver):
        self.driver = driver
        self.go, self.back, self.forward = driver.navigate, driver.go_back, driver.go_forward
        self.resize = lambda width: driver.set_window_rect(width=width, height=900)

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, key):
        key = getattr(Keys, key.upper().replace("ARROW", "ARROW_"), key) if len(key) > 1 else key
        self.driver.actions.sequence("key", "keyboard").key_down(key).key_up(key).perform()


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path).new_page()


@contextmanager
def firefox(folder):
    port = 20_000 + os.getpid() % 10_000  # one for each process of a parallel run
    driver = Marionette(
        bin=program("firefox-esr", "firefox"),
        port=port,
        headless=True,
        gecko_log=str(folder),
        workspace=str(folder),
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()
