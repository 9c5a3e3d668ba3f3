"""Opens a report in headless Chromium."""

import contextlib
import pathlib
import tempfile

from selenium import webdriver
from selenium.webdriver.chrome.service import Service


@contextlib.contextmanager
def chromium():
    with tempfile.TemporaryDirectory() as profile:
        options = webdriver.ChromeOptions()
        # Its sandbox cannot start as root, nor in most containers. The pages are our own.
        for flag in ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
                     "--disable-component-update --disable-sync --no-sandbox --disable-dev-shm-usage "
                     "--window-size=1280,1000").split():
            options.add_argument(flag)
        options.add_argument(f"--user-data-dir={profile}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        try:
            yield driver
        finally:
            driver.quit()


def settle(driver):
    """Waits until the page has drawn."""
    driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def visit(driver, path):
    driver.get(pathlib.Path(path).resolve().as_uri())
    settle(driver)
