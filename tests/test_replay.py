"""Replays of stored trials, in Chromium, and the console of a network too large to draw."""

import asyncio
import itertools
import re
import socket
import threading
import time
from types import SimpleNamespace

import pytest
import secbed
from helpers import ROOT, write
from helpers import secbed as command
from playwright.sync_api import expect
from secbed.console import hosts
from secbed.console.server import ConsoleServer
from secbed.plan.compiler import Experiment
from secbed.plan.model import Fault, Step
from secbed.results.trial import Fired, Series, Trial
from secbed.results.view import replay
from secbed.run.conductor.rounds import Rounds
from secbed.run.conductor.session import Deployment, Session
from stored import FIXTURES

HOSTILE = "</script><img src=x onerror=alert(1)>"
LABELS = """() => [...document.querySelectorAll("#topology .label:not(.crowded), #topology .mark")]
    .map((each) => [each.closest(".node").ariaLabel, each.getBoundingClientRect().toJSON()])"""


@pytest.fixture
def watch(page):
    """Opens a page, paused. It must ask for nothing else, and raise no error."""
    problems = []
    page.emulate_media(reduced_motion="reduce")
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))

    def watch(file):
        page.on("request", lambda it: it.url.startswith(("data:", file.as_uri())) or problems.append(it.url))
        page.goto(file.as_uri())
        expect(page.locator("#topology .node").first).to_be_attached()
        return page

    yield watch
    assert not problems


def seek(page, seconds):
    page.get_by_role("slider").evaluate(
        "(it, at) => { it.value = at; it.dispatchEvent(new Event('input')) }", seconds
    )


def test_results_of_the_first_release_replay(copy, watch):
    folder = copy("results").folder
    trial = Trial.load(folder / "trials" / "variant-2-trial-2.json.gz")
    first = Trial.load(folder / "trials" / "variant-1-trial-2.json.gz").plan
    said = [step.say for step in first.steps if step.say]
    changed = trial.model_copy(update={"plan": trial.plan.model_copy(update={"title": HOSTILE})})
    changed.save(folder / "trials" / "variant-2-trial-2.json.gz")
    page = watch(secbed.replay(folder, trial=2))

    verdicts = page.locator("#expectations li > :first-child")
    expect(page.locator("h1")).to_have_text(first.title)
    expect(verdicts).to_have_text(["waiting"] * len(first.expectations))
    page.get_by_label("Speed").select_option("10")
    page.get_by_role("button", name="Play").press("Enter")
    expect(verdicts).to_have_text(["✓ held"] * len(first.expectations))
    expect(page.locator("#narration")).to_have_text(said[-1])
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.get_by_role("slider").press("Home")
    expect(verdicts.first).to_have_text("waiting")

    page.get_by_label("Variant").select_option(index=1)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    [(killed, node)] = [
        (event.fired, fault.nodes[0])
        for event in trial.events
        if event.step is not None
        and getattr(fault := trial.plan.steps[event.step].effect, "fault", "") == "kill"
    ]
    stopped = page.locator("#topology .stopped")
    seek(page, killed + 0.01)
    expect(stopped).to_contain_text(f"{node}✕ killed")
    seek(page, killed - 0.01)
    expect(stopped).to_have_count(0)

    [contact] = next(each.contacts for each in trial.plan.directions if each.contacts)
    closed = page.locator("#topology .closed", has_text="field")
    seek(page, contact.at + contact.length / 2)
    expect(closed).to_have_count(0)
    seek(page, contact.at + contact.length + 0.01)
    expect(closed).to_have_count(1)

    page.get_by_label("Find a node").fill("HUB")
    page.keyboard.press("Enter")
    expect(page.locator("#packets")).to_contain_text("earlier secbed")
    expect(page.get_by_role("button", name="Kill")).to_have_count(0)


def test_bad_requests_for_a_replay_lose_nothing(tmp_path):
    results, page = FIXTURES / "results", tmp_path / "page.html"
    page.write_text("mine")
    for options, cause in [
        ({"out": page}, "is no earlier replay"),
        ({"out": tmp_path / "run.json"}, "ends in .html"),
        ({"out": tmp_path / "a.html", "variant": 3}, "no trial of variant 3; its last is 2"),
        ({"out": tmp_path / "a.html", "trial": 9}, "no trial 9 of variant 1"),
    ]:
        with pytest.raises(secbed.BadInput, match=cause):
            secbed.replay(results, **options)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]
    done = command("replay", tmp_path)
    assert (done.returncode, "holds no results" in done.stderr) == (2, True)


def test_the_shipped_replay_shows_the_cryptography_at_any_size(watch):
    page = watch(ROOT / "docs" / "demo.html")
    for width, height in [(1920, 1080), (1024, 768), (360, 740)]:
        page.set_viewport_size({"width": width, "height": height})
        page.get_by_role("button", name="Next event").click()
        boxes = page.evaluate(LABELS)
        assert len(boxes) == 2 * len(Experiment("disaster-relief").default_plan().nodes)
        for (one, a), (other, b) in itertools.combinations(boxes, 2):
            is_apart = any(
                a[end] <= b[start] or b[end] <= a[start]
                for start, end in [("left", "right"), ("top", "bottom")]
            )
            assert one == other or is_apart, (width, one, other)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_role("slider").press("End")
    page.get_by_label("Whose messages").select_option("ambulance")
    expect(page.locator(".sight.eavesdropper")).to_contain_class("sealed")
    expect(page.get_by_role("switch", name="Tunnel")).to_be_disabled()
    page.get_by_role("button", name="All defences off").press("Space")
    expect(page.get_by_role("switch", name="Tunnel")).not_to_be_checked()
    expect(page.locator(".sight.eavesdropper")).to_contain_class("leaked")


def test_the_shipped_replay_follows_the_presenters_cues(watch):
    text = (ROOT / "docs" / "how-to" / "present.md").read_text()
    forgery, punctures, theft, names, pollution = (
        60 * int(minutes) + int(seconds) for minutes, seconds in re.findall(r"^\| (\d):(\d\d) ", text, re.M)
    )
    page = watch(ROOT / "docs" / "demo.html")
    page.set_viewport_size({"width": 1280, "height": 720})
    rows, overheard = page.locator("#packets li"), page.locator(".sight.eavesdropper")
    expect(page.locator("#topology .dropping")).to_have_count(0)

    def look(seconds, node):
        seek(page, seconds)
        page.get_by_role("button", name=f"{node} (").press("Enter")

    look(forgery, "shelter")
    page.get_by_role("radio", name="Drops").press("Space")
    expect(rows.first).to_contain_text("FORGED")
    expect(rows.filter(has_text="its nonce has been here before")).to_have_class(["routine"])
    page.get_by_role("button", name="Link to forger").press("Enter")
    expect(rows.first).to_contain_text("listed at the node: see shelter")
    look(punctures, "city")
    expect(page.locator("#strips")).to_contain_text("never open again: 6")
    look(pollution, "school")
    expect(rows.filter(has_text="bad signature")).to_contain_text("from polluter")

    for seconds, why, leak in [
        (theft, "punctured", "safe and well"),
        (names, "outer name", "/private/records"),
    ]:
        seek(page, seconds)
        expect(overheard).to_contain_text(why)
        assert overheard.locator("small").evaluate("it => it.scrollHeight <= it.clientHeight + 1")
        page.get_by_role("button", name="All defences off").click()
        expect(overheard).to_contain_text(leak)
        page.get_by_role("button", name="All defences on").click()
        expect(overheard).to_contain_text(why)


def large_trial(folder, count):
    """A made-up one: a ring with chords and one hub, of which a node is killed after 5 s."""
    story = """
    nodes: {a: {role: probe}, b: {role: probe}}
    links: [{between: [a, b]}]
    """
    small = Experiment(write(folder, story)).default_plan()
    names = [f"n{number}" for number in range(count)]
    pairs = [(names[n], names[(n + step) % count]) for n in range(count) for step in (1, 37)]
    pairs += [("n0", name) for name in names[100:200]]
    directions = [
        small.directions[0].model_copy(update={"source": a, "target": b})
        for pair in pairs
        for a, b in (pair, pair[::-1])
    ]
    kill = Step(at=5, text="n501: kill", say=None, effect=Fault(fault="kill", nodes=["n501"], program=None))
    nodes = dict.fromkeys(names, small.nodes["a"])
    plan = small.model_copy(update={"nodes": nodes, "directions": directions, "steps": [kill]})
    series = [
        Series(node=name, action=None, name="load/sent", times=[1, 9], values=[number] * 2)
        for number, name in enumerate(names)
    ]
    return Trial(plan=plan, began=1e9, duration=10, series=series, events=[Fired(step=0, due=5, fired=5)])


def explore(page, count):
    expect(page.locator("#summary")).to_contain_text(f"{count:,} nodes, {2 * count + 100:,} links")
    expect(page.locator("#summary")).to_contain_text("neighbourhood of n0, with 16 of its 104 links")
    expect(page.locator("#summary").get_by_role("button", name=f"n{count - 1}")).to_be_visible()
    page.get_by_label("Find a node").fill("n500")
    page.keyboard.press("Enter")
    expect(page.locator("#related button")).to_have_text(["n463", "n499", "n501", "n537"])
    expect(page.locator("#topology .node")).to_have_count(13)


@pytest.mark.parametrize("count", [2000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_large_network_is_summed_up_and_searched(tmp_path, watch, count):
    trial = large_trial(tmp_path, count)
    (tmp_path / "replay.html").write_text(replay.html([trial]), encoding="utf-8")
    page = watch(tmp_path / "replay.html")
    explore(page, count)
    seek(page, 6)
    expect(page.locator("#topology .stopped")).to_contain_text("n501")
    expect(page.locator("#summary")).to_contain_text("1 node stopped")


@pytest.mark.parametrize("count", [2000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_the_live_state_of_a_large_network_is_small(tmp_path, page, count):
    """The real server, over a session whose nodes were never started."""
    trial, ready, done = large_trial(tmp_path, count), threading.Event(), threading.Event()
    listener, silent = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))

    async def serve():
        session = Session(trial.plan, Deployment("", {}), None, print)
        session.nodes.update(dict.fromkeys(trial.plan.nodes, SimpleNamespace(address="10.1.0.1")))
        session.player.trial.series, session.player.trial.began = trial.series, time.time() + 3600
        server = ConsoleServer(Rounds(session), tmp_path, f"127.0.0.1:{silent.getsockname()[1]}")
        await server.serve(listener, hosts.is_loopback, may_drive=False)
        ready.set()
        await asyncio.to_thread(done.wait)

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        assert ready.wait(120)
        address, asked = f"http://127.0.0.1:{listener.getsockname()[1]}/", []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        explore(page, count)
        assert asked.count(f"{address}api/scene") == 1
        for url in {*(url for url in asked if "api/state" in url), f"{address}api/state?all"}:
            assert len(page.request.get(url).body()) < 16_000
        too_many = "&".join(f"node=n{number}" for number in range(51))
        assert page.request.get(f"{address}api/state?{too_many}").status == 400
    finally:
        page.close()
        done.set()
        thread.join()
        silent.close()
