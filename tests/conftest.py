import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from dtn_nodes import Node
from helpers import PATIENCE, ROOT
from named_data import Network
from secbed.run.engines import binaries, dockerd
from stored import Copy


def unavailable(reason):
    """CI must have everything."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and (cause := dockerd.why_unavailable()):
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


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def network(stack):
    return Network(stack)


@pytest.fixture
def copy(stack, bin_folder):
    return lambda name, version=1: Copy(stack, bin_folder, name, version)


@pytest.fixture
def make(bin_folder, tmp_path):
    """Makes DTN nodes that trust each other."""
    nodes = []

    def make(name, *flags):
        nodes.append(Node(bin_folder / "secbed-dtn", tmp_path, name, *flags))
        return nodes[-1]

    yield make
    for node in nodes:
        node.kill()
        node.reservation.close()


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def engine(request):
    return request.param


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        # Playwright's own deadlines are measures of speed on a busy host.
        expect.set_options(timeout=PATIENCE * 1000)
        context = browser.new_context()
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()
        browser.close()


@pytest.fixture
def idle_host(monkeypatch):
    """For tests of verdicts: other tests fill this host, which would make their trials invalid."""
    monkeypatch.setattr("secbed.results.validity.flaws", lambda _: [])
    monkeypatch.setattr("secbed.study.published.machine.watched", lambda measure: (measure(), ""))
