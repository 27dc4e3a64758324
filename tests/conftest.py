import os
from pathlib import Path

import pytest
from helpers import ROOT
from secbed.engines import binaries, docker


def unavailable(reason):
    """CI must have everything."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and (cause := docker.complaint()):
        unavailable(cause)


@pytest.fixture(scope="session")
def shared() -> Path:
    folder = ROOT / os.environ.get("SECBED_SHARED", "../shared")
    if not folder.is_dir():
        unavailable(f"{folder} is missing; set SECBED_SHARED")
    return folder


@pytest.fixture(scope="session")
def bin_folder() -> Path:
    return binaries.build([], lambda _: None)


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def engine(request):
    return request.param


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        yield browser.new_page()
        browser.close()
