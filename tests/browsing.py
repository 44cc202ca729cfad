"""Headless Chromium, with a phone's screen."""

import os
import shutil

import pytest

needs_browser = pytest.mark.skipif(
    not shutil.which("chromedriver") and not os.environ.get("CI"), reason="needs Chromium's driver"
)
_FLAGS = "--headless --disable-gpu --disable-background-networking --disable-component-update --disable-dev-shm-usage"


def open_browser(width=360):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in [*_FLAGS.split(), "--lang=en"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    browser = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
    screen = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    return browser


def page_overflow(browser):
    """Return by how many pixels the page scrolls sideways."""
    return browser.execute_script("const page = document.documentElement; return page.scrollWidth - page.clientWidth")
