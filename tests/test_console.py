"""The live console, in Chromium."""

import json
import re

from helpers import background, eventually, read_until, secbed, write
from playwright.sync_api import expect

HOSTILE = "<img src=x onerror=alert(1)> & co"
REPORTS = [
    {"series": f"inspect/{kind}", "value": 1, "detail": detail}
    for kind, detail in [
        ("packet", {"fate": "dropped", "kind": HOSTILE, "peer": "udp://b:1", "verdict": HOSTILE}),
        ("packet", {"fate": "accepted", "kind": "Data", "peer": HOSTILE, "fields": [[HOSTILE, HOSTILE]] * 2}),
        ("message", {"id": "1", "party": "sender", "readable": True, "text": HOSTILE, "note": HOSTILE}),
        ("message", {"id": "1", "party": "eavesdropper", "readable": False, "text": "c0ffee"}),
        ("strip", {"title": HOSTILE, "legend": ["none", HOSTILE], "cells": "0110", "caption": HOSTILE}),
    ]
]
TELLER = {
    "teller": """
    summary: A probe that reports to the console, if it is asked to
    include: [probe]
    actions:
      tell:
        summary: Writes the reports
        command: [sh, -c, '[ "$SECBED_INSPECT" = 1 ] && cat "$0" > "$SECBED_SAMPLES"', "{here}/reports.json"]
    """
}
STORY = f"""
    title: "{HOSTILE}"
    nodes: {{a: {{role: teller}}, b: {{role: probe}}}}
    links: [{{between: [a, b]}}]
    timeline:
      - {{at: 0s, node: a, do: tell}}
      - {{at: 0s, node: a, do: ping, with: {{to: b, timeout: 30s}}, as: first, say: "{HOSTILE}"}}
      - {{at: 1h, node: a, do: ping, with: {{to: b}}, as: second, say: Again}}
      - {{at: 2h, node: b, do: ping, with: {{to: a}}, say: The dead do not ping}}
      - {{at: 3h, say: The end}}
    expect: [first.loss == 0%, second.loss == 0%]
"""


def click_link(page, name):
    """A level line has no height, so Playwright takes it for invisible."""
    box = page.get_by_role("button", name=name, exact=True).locator(".wire").bounding_box()
    page.mouse.dblclick(box["x"] + box["width"] / 3, box["y"] + box["height"] / 2)


def test_a_visitor_inspects_breaks_and_restarts_a_scenario(tmp_path, page):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    verdicts, topology = page.locator("#expectations li > :first-child"), page.locator("#topology")

    def press(name):
        page.get_by_role("button", name=name, exact=True).press("Enter")

    scenario = write(tmp_path, STORY, TELLER)
    (tmp_path / "roles" / "reports.json").write_text("".join(json.dumps(each) + "\n" for each in REPORTS))
    with background("up", scenario) as up:
        sites = dict(re.findall(r"(\S+) +(http\S+)", read_until(up, "Ctrl-C")))
        address = sites["Console"]
        page.goto(address)
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(page.locator("#narration")).to_have_text(HOSTILE)
        expect(verdicts).to_have_text(["✓ held", "waiting"])

        expect(page.locator("#expectations small").first).to_have_text("loss: 0%")

        press("a (teller)")
        packets = page.locator("#packets li")
        expect(packets).to_have_count(2)
        expect(page.locator("#packets .accepted code")).to_have_text([HOSTILE] * 2)
        page.get_by_role("radio", name="Drops").press("Space")
        expect(packets.locator(".verdict")).to_have_text([HOSTILE])
        expect(packets).to_have_count(1)
        page.get_by_role("radio", name="All").press("Space")
        expect(page.get_by_role("img", name=f"a: 2 none, 2 {HOSTILE}")).to_be_visible()
        expect(page.locator("#sights code")).to_have_text([HOSTILE, "c0 ff ee"])
        expect(page.locator("img")).to_have_count(0)
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="a (teller)")).to_be_focused()

        audience = page.context.new_page()
        audience.goto(sites["Read-only"])
        audience.get_by_role("button", name="a (teller)").click()
        expect(audience.locator("#packets")).to_have_text("The presenter does not share packets.")
        assert audience.request.get(f"{sites['Read-only']}api/reports").status == 403
        page.get_by_label("Share packets").press("Space")
        expect(audience.locator("#packets li")).to_have_count(2)
        expect(audience.get_by_role("button", name="Kill")).to_have_count(0)
        page.get_by_label("Share packets").press("Space")
        expect(audience.locator("#message")).to_be_hidden()
        audience.close()

        click_link(page, "a \N{EN DASH} b")
        expect(packets).to_have_count(1)
        expect(packets).to_contain_text("at a, from b")
        assert all(link["open"] for link in page.request.get(f"{address}api/state").json()["links"])
        page.get_by_role("button", name="Cut").click()
        expect(topology).to_contain_text("down")
        press("Restore")
        expect(topology).not_to_contain_text("down")
        press("Cut")
        expect(topology).to_contain_text("down")
        press("Step")
        expect(verdicts).to_have_text(["✓ held", "✕ failed"])

        page.get_by_role("button", name="b (probe)").click()
        press("Kill")
        expect(topology).to_contain_text("killed")
        press("Start again")
        expect(topology).not_to_contain_text("killed")
        press("Kill")
        expect(topology).to_contain_text("killed")
        press("Step")
        expect(page.locator("#narration")).to_have_text("The dead do not ping")

        press("Play")
        press("Restart")
        expect(page.locator("#round")).to_have_text("Round 2")
        expect(verdicts).to_have_text(["✓ held", "waiting"])
        expect(topology).not_to_contain_text("✕")
        expect(page.get_by_role("img", name="Memory").locator(".line")).to_have_count(2)
        expect(page.get_by_role("button", name="Overview")).to_have_attribute("aria-pressed", "true")
    assert not errors
    assert all(url.startswith(address) for url in requests)


def test_an_action_that_is_killed_by_hand_does_not_hold(tmp_path, page):
    story = """
    nodes: {a: {role: probe}, b: {role: probe}}
    links: [{between: [a, b]}]
    timeline:
      - {at: 0s, node: a, do: ping, with: {to: b, timeout: 30s}, as: whole}
      - {at: 0s, node: a, do: ping, with: {to: b, for: 10min, timeout: 30s}, as: cut}
    expect: [whole.loss == 0%, cut.loss == 0%]
    """
    verdicts = page.locator("#expectations li > :first-child")
    scenario = write(tmp_path, story)
    with background("up", scenario) as up:
        address = re.search(r"Console +(http\S+)", read_until(up, "Ctrl-C"))[1]
        page.goto(address)
        expect(verdicts).to_have_text(["✓ held", "waiting"])
        page.get_by_role("button", name="a (probe)").click()
        expect(page.locator("#packets")).to_contain_text("report none")
        # A pause keeps the next round from starting.
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("button", name="Kill").click()
        expect(verdicts).to_have_text(["✓ held", "interrupted"])
        assert "interrupted  cut.loss" in read_until(up, "cut.loss")
        status = secbed("status", "--scenario", scenario.stem).stdout
        assert re.search(r"a +probe +\S+ +killed\s+b +probe +\S+ +running", status)


def test_a_visitor_posts_approves_and_switches_a_defence_off(page):

    def press(name):
        """Gives the reply."""
        button = page.get_by_role("button", name=name)
        with page.expect_response("**/api/button"):
            button.press("Enter")
        return page.locator("form", has=button).get_by_role("status")

    def read():
        press("Read as Bob")
        reply = page.request.get(f"{sites['Console']}api/state").json()["buttons"][2]["reply"]
        return " ".join([reply["text"], *(f"“{quote}”" for quote in reply["quotes"])])

    with background("up", "ndn-moderation", "--short") as up:
        sites = dict(re.findall(r"(\S+) +(http\S+)", read_until(up, "Ctrl-C")))
        page.goto(sites["Console"])
        expect(page.locator("#expectations .held").first).to_be_attached()
        page.get_by_role("textbox").fill(HOSTILE)
        expect(press("Post as Alice")).to_contain_text("held: 1")
        assert "delivered: 0" in read()
        expect(press("Approve")).to_have_text(f"→ approved: 1 “{HOSTILE}”")
        # A read lasts a fixed time, which a busy host may not find enough.
        eventually(lambda: f"delivered: 1 “{HOSTILE}”" in read())
        expect(press("Forge a post")).to_contain_text("accepted: 0, refused: 1")

        defences = page.get_by_role("switch", name="Signature checks")
        expect(defences).to_be_checked()
        defences.press("Space")
        expect(page.locator("#expectations .held", has_text="forging.accepted > 0")).to_be_attached()
        expect(defences).to_be_focused()

        audience = page.context.new_page()
        audience.goto(sites["Read-only"])
        expect(audience.get_by_role("switch")).not_to_be_checked()
        expect(audience.locator("header, #controls").get_by_role("button")).to_have_count(0)
        expect(audience.get_by_role("textbox")).to_have_count(0)
        for route in ("link", "fault", "pace", "switch", "button", "share", "state"):
            assert audience.request.post(f"{sites['Read-only']}api/{route}", data={}).status in (404, 405)
        for route, body in [
            ("button", {"index": 0, "text": "x" * 201}),
            ("button", {"index": 1, "text": "x"}),
            ("button", {"index": 9}),
            ("switch", {"index": 1, "on": True}),
        ]:
            assert page.request.post(f"{sites['Console']}api/{route}", data=body).status == 400

        page.get_by_role("button", name="Restart").press("Enter")
        expect(defences).to_be_checked()
        expect(
            page.locator("#expectations .held", has_text="forging.refused == forging.sent")
        ).to_be_attached()


def test_a_visitor_sees_nodes_move_into_range(tmp_path, page):
    story = """
    nodes: {bus: {role: probe}, kiosk: {role: probe}}
    links:
      - {moving: bus, model: route, waypoints: [[0, 0], [200, 0]], speed: 80m/s, range: 100m}
      - {moving: kiosk, model: fixed, positions: [[200, 10]], range: 100m}
    timeline: [{at: 10min, say: The end}]
    """
    errors = []
    page.on("pageerror", errors.append)
    # The bus is drawn first. Both are read at once, since the next frame moves them.
    look = """() => [[...document.querySelectorAll("#topology .node")].map((g) => g.getAttribute("transform")),
        document.querySelectorAll("#topology .radio:not(.far)").length]"""
    places = {0: [], 1: []}

    def has_seen_both():
        marks, lines = page.evaluate(look)
        places[lines] += [float(re.search(r"[\d.]+", mark)[0]) for mark in marks[:1]]
        return all(len(set(each)) > 2 for each in places.values())

    with background("up", write(tmp_path, story)) as up:
        page.goto(re.search(r"Console +(http\S+)", read_until(up, "Ctrl-C"))[1])
        eventually(has_seen_both)
        page.get_by_role("button", name="kiosk (probe)").click()
        page.get_by_role("button", name="Link to bus").press("Enter")
        expect(page.locator("#inspected")).to_have_text("bus \N{EN DASH} kiosk")
    assert max(places[0]) <= min(places[1])
    assert not errors
