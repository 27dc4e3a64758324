"""What `secbed status` shows."""

from secbed.cli import terminal
from secbed.common import units
from secbed.run import running


def show_status(scenario: str | None) -> None:
    found = running.find_all(scenario)
    if not found:
        terminal.say("Nothing is up.")
    for each in found:
        if each.port is None:
            terminal.say(
                f"{each.scenario}: held after a failure, with the nodes {', '.join(each.nodes)}", "bold"
            )
            continue
        state = running.state(each)
        terminal.say(f"{each.scenario}: round {state['round']}, at http://127.0.0.1:{each.port}/", "bold")
        nodes = [(n["name"], n["role"], n["address"], n["state"]) for n in state["nodes"]]
        terminal.table("", ["Node", "Role", "Address", "State"], nodes)
        rows = [
            (
                f"{link['from']} > {link['to']}",
                "up" if link["open"] else "down",
                units.show(link["rate"], "bit/s") if link["rate"] else "unlimited",
                units.show(link["delay"], "s"),
                units.show(link["loss"], "ratio"),
            )
            for link in state["links"]
        ]
        terminal.table("", ["Link", "State", "Rate", "Delay", "Loss"], rows)
