"""What the page shows alike of a live round and of a stored trial, as JSON."""

import heapq
import re
from collections.abc import Mapping, Sequence
from typing import Any

from secbed.common import units
from secbed.plan import layout, params
from secbed.plan.inspection import is_inspected
from secbed.plan.mobility.picture import Picture
from secbed.plan.model import Comparison, Plan, Until
from secbed.results import measures

# Past these, the page draws one node's neighbourhood.
DRAWN_NODES = 200
DRAWN_LINKS = 1000
NAMED_NODES = 5  # in the summary of a larger network
CHART_LINES = 8


def is_drawn_whole(plan: Plan) -> bool:
    # Of moving nodes' links, few are in range at once.
    return len(plan.nodes) <= DRAWN_NODES and (bool(plan.movement) or len(plan.directions) <= 2 * DRAWN_LINKS)


def scene(plan: Plan) -> dict[str, Any]:
    """All that stays the same while a plan plays. A link is the places of its ends in `nodes`."""
    numbers = {name: number for number, name in enumerate(plan.nodes)}
    is_whole = is_drawn_whole(plan)
    places = layout.places(plan) if is_whole and not plan.movement else {}
    return {
        "title": plan.title,
        "description": plan.description,
        "nodes": list(plan.nodes),
        "roles": [node.role for node in plan.nodes.values()],
        "attackers": plan.attackers,
        "links": [(numbers[a], numbers[b]) for a, b in plan.pairs],
        "is_whole": is_whole,
        "places": {name: (round(x, 3), round(y, 3)) for name, (x, y) in places.items()},
        "is_inspected": is_inspected(plan),
        "events": [
            {"at": step.at, "say": step.say, "text": step.text, "holds": isinstance(step.effect, Until)}
            for step in plan.steps
        ],
    }


def ground(picture: Picture) -> dict[str, Any]:
    return {"area": [picture.left, picture.bottom, picture.width, picture.height], "ranges": picture.ranges}


def expectation(
    plan: Plan, comparison: Comparison, known: measures.Values, is_settled: bool
) -> dict[str, str]:
    """Each value comes with its measure's name, since the words of `say` give a number no meaning."""
    names = {name: name.rpartition(".")[2] for name in comparison.measures}
    if len(set(names.values())) < len(names):
        names = {name: name.replace(".", " ") for name in names}
    shown = [
        f"{label.replace('_', ' ')}: {units.show(known[name], plan.measures[name].unit)}"
        for name, label in names.items()
        if known[name] is not None
    ]
    verdict = "held" if measures.holds(comparison, known) else "failed"
    return {
        "text": re.sub(r"\$(\w+)", lambda it: params.spell(plan.params.get(it[1], it[0])), comparison.text),
        "say": comparison.say,
        "verdict": verdict if is_settled else "waiting",
        "measured": ", ".join(shown),
    }


def load(sent: Mapping[str, float]) -> dict[str, Any]:
    """Sums up what each node sends, in bit/s."""
    busiest = heapq.nlargest(NAMED_NODES, sent, key=sent.__getitem__)
    return {"traffic": round(sum(sent.values())), "busiest": [name for name in busiest if sent[name]]}


def chart(
    title: str, unit: units.Unit, seconds: Sequence[float], lines: Mapping[str, Sequence[float | None]]
) -> dict[str, Any] | None:
    """The highest lines, in a unit that suits them. A line at zero is left out, and so is a chart with no other."""
    peaks = {name: peak for name, line in lines.items() if (peak := max(filter(None, line), default=0)) > 0}
    if not peaks:
        return None
    divisor, label = units.scale(max(peaks.values()), unit)
    return {
        "title": title + (f" ({label})" if label else ""),
        "seconds": seconds,
        "lines": {
            name: [value and float(f"{value / divisor:.4g}") for value in lines[name]]
            for name in sorted(heapq.nlargest(CHART_LINES, peaks, key=peaks.__getitem__))
        },
    }
