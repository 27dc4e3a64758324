"""The live console, in Chromium."""

import re

from helpers import PATIENCE, background, read_until, write
from playwright.sync_api import expect

HOSTILE = "<img src=x onerror=alert(1)> & co"
STORY = f"""
    title: "{HOSTILE}"
    nodes: {{a: {{role: probe}}, b: {{role: probe}}}}
    links: [{{between: [a, b]}}]
    timeline:
      - {{at: 0s, node: a, do: ping, with: {{to: b}}, as: first, say: "{HOSTILE}"}}
      - {{at: 1h, node: a, do: ping, with: {{to: b}}, as: second, say: Again}}
      - {{at: 2h, node: b, do: ping, with: {{to: a}}, say: The dead do not ping}}
      - {{at: 3h, say: The end}}
    expect: [first.loss == 0%, second.loss == 0%]
"""


def test_a_visitor_watches_breaks_and_restarts_a_scenario(tmp_path, page):
    expect.set_options(timeout=PATIENCE * 1000)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    verdicts, topology = page.locator("#expectations li > :first-child"), page.locator("#topology")

    def press(name):
        page.get_by_role("button", name=name, exact=True).press("Enter")

    with background("up", write(tmp_path, STORY)) as up:
        address = re.search(r"Console +(http\S+)", read_until(up, "Ctrl-C"))[1]
        page.goto(address)
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(page.locator("#narration")).to_have_text(HOSTILE)
        expect(verdicts).to_have_text(["✓ held", "waiting"])

        press("Cut")
        expect(topology).to_contain_text("down")
        press("Step")
        expect(verdicts).to_have_text(["✓ held", "✕ failed"])

        page.get_by_label("Node").select_option("b")
        press("Kill")
        expect(topology).to_contain_text("killed")
        press("Step")
        expect(page.locator("#narration")).to_have_text("The dead do not ping")

        press("Play")
        press("Restart")
        expect(page.locator("#round")).to_have_text("Round 2")
        expect(verdicts).to_have_text(["✓ held", "waiting"])
        expect(topology).not_to_contain_text("✕")
        expect(page.locator("#charts .scatterlayer .trace").first).to_be_attached()
    assert not errors
    assert all(url.startswith(address) for url in requests)
