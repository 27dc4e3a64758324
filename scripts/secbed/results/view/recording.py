"""A stored trial as the page replays it. What changes is a list of [time, value], in the order of time."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from secbed.common.units import Unit
from secbed.formats import dashboard
from secbed.plan.mobility.picture import Picture
from secbed.plan.model import Act, Fault, LinkChange, Measure, Operand, Shape, Step
from secbed.results import measures
from secbed.results.trial import HOST, Series, Trial
from secbed.results.view import scene, traffic

MOMENTS = 120  # of a chart, and at which expectations are judged
JUDGED_SAMPLES = 2_000_000  # summed over those moments, of which a long trial therefore has fewer
NODE_CHARTS: list[tuple[str, str, Unit]] = [
    ("Traffic sent", "load/sent", "bit/s"),
    ("CPU, as a share of one core", "load/cpu", "ratio"),
    ("Memory", "node/memory", "B"),
]

Changes = list[tuple[float, Any]]


def recording(trial: Trial, label: str) -> dict[str, Any]:
    plan, fired = trial.plan, _fired(trial)
    played = list(zip(fired, plan.steps, strict=False))
    still = scene.scene(plan)
    seconds = np.linspace(0, trial.duration, MOMENTS).round(3).tolist()
    sent = _lines(trial.named("load/sent"), seconds)
    kept, poll = trial.inspection, traffic.poll_interval(trial)
    return {
        "label": label,
        "scene": still,
        "began": trial.began,
        "duration": math.ceil(trial.duration * 100) / 100,
        "fired": fired,
        "missed": trial.missed,
        "switches": [{"label": switch.label, "on": switch.is_on} for switch in plan.switches],
        "states": _states(trial, played),
        "acting": _acting(trial),
        "links": _links(trial, played, poll),
        "poll": poll,
        "loads": [
            (at, scene.load({name: line[index] for name, line in sent.items()}))
            for index, at in enumerate([] if still["is_whole"] else seconds)
        ],
        "movement": _movement(trial) if still["is_whole"] else None,
        "expectations": _expectations(trial),
        "charts": _charts(trial, seconds, sent),
        "reports": {
            "packets": [
                p.model_dump() for own in kept.packets.values() for each in own.values() for p in each
            ],
            "strips": [s.model_dump() for own in kept.strips.values() for each in own.values() for s in each],
            "sights": [sight.model_dump() for each in kept.messages.values() for sight in each],
        },
    }


def _fired(trial: Trial) -> list[float]:
    """When each step fired, up to the last that did."""
    times = {event.step: round(event.fired, 3) for event in trial.events if event.step is not None}
    steps = range(max(times, default=-1) + 1)
    return list(itertools.accumulate((max(times.get(step, 0), 0) for step in steps), max))


def _states(trial: Trial, played: list[tuple[float, Step]]) -> dict[str, Changes]:
    programs: dict[str, dict[str, str]] = defaultdict(dict)
    states: dict[str, Changes] = defaultdict(list)
    for at, step in played:
        if not isinstance(fault := step.effect, Fault):
            continue
        for node in fault.nodes:
            own = programs[node]
            for name in [p.name for p in trial.plan.nodes[node].programs if fault.program in (None, p.name)]:
                if own.get(name) != "killed" or fault.fault == "restart":
                    own[name] = {"kill": "killed", "freeze": "frozen"}.get(fault.fault, "running")
            states[node].append((at, next((s for s in ("killed", "frozen") if s in own.values()), "running")))
    return states


def _acting(trial: Trial) -> dict[str, list[tuple[float, float]]]:
    spans = defaultdict(list)
    for act in trial.plan.effects(Act):
        if span := trial.actions.get(act.id):
            for call in act.calls:
                spans[call.node].append((round(span.start, 2), round(span.end, 2)))
    return spans


def _links(trial: Trial, played: list[tuple[float, Step]], poll: float) -> list[dict[str, Any]]:
    def shown(shape: Shape) -> tuple[bool, float | None, float, float]:
        return shape.up, shape.rate, shape.delay, shape.loss

    links: dict[tuple[str, str], dict[str, Any]] = {}
    for each in trial.plan.directions:
        link = links[each.source, each.target] = {"from": each.source, "to": each.target}
        link["shapes"] = [(0, shown(each.shape))]
        if each.contacts:
            link |= {"contacts": [(c.at, c.length, c.every) for c in each.contacts], "radio": each.radio}
    for at, step in played:
        for changed in step.effect.shapes if isinstance(step.effect, LinkChange) else []:
            links[changed.source, changed.target]["shapes"].append((at, shown(changed.shape)))
    for ends, carried in traffic.by_direction(trial, poll).items():
        links.get(ends, {}).update(carried)
    return list(links.values())


def _movement(trial: Trial) -> dict[str, Any] | None:
    if not trial.plan.movement:
        return None
    picture = Picture(trial.plan, trial.plan.movement)
    tracks = {name: np.round(picture.track(name, 0, trial.duration), 2).tolist() for name in trial.plan.nodes}
    return scene.ground(picture) | {"tracks": tracks}


def _expectations(trial: Trial) -> list[Changes]:
    plan = trial.plan
    named = [plan.measures[name] for each in plan.expectations for name in each.measures]
    wanted = {name for measure in named for name in _series_of(measure)}
    read = [(s, np.array(s.times), np.array(s.values)) for s in trial.series if s.name in wanted]
    # A series costs about as much as 50 samples.
    count = min(JUDGED_SAMPLES // (sum(len(times) + 50 for _, times, _ in read) or 1), MOMENTS)
    changes: list[Changes] = [[] for _ in plan.expectations]

    def judge(now: float, so_far: Trial) -> None:
        known = measures.expected(so_far)
        for comparison, own in zip(plan.expectations, changes, strict=True):
            spans = [trial.actions.get(plan.measures[name].action or "") for name in comparison.measures]
            # An action's last samples may be stamped a moment after its end.
            is_settled = so_far is trial or all(span and span.end + 0.5 < now for span in spans)
            shown = scene.expectation(plan, comparison, final if is_settled else known, is_settled)
            if not own or own[-1][1] != shown:
                own.append((math.floor(now * 100) / 100, shown))

    final = measures.expected(trial)
    for now in np.linspace(0, trial.duration, max(count, 1), endpoint=False).tolist():
        series = [
            each.model_copy(
                update={"times": times[times < now].tolist(), "values": values[times < now].tolist()}
            )
            for each, times, values in read
        ]
        actions = {key: s.model_copy(update={"end": min(s.end, now)}) for key, s in trial.actions.items()}
        judge(now, trial.model_copy(update={"series": series, "duration": now, "actions": actions}))
    judge(trial.duration, trial)
    return changes


def _series_of(measure: Measure) -> Iterator[str]:
    yield from (name.strip() for name in [measure.series, *measure.series.split(" / ")])
    for term in measure.formula:
        if isinstance(term, Operand):
            yield from _series_of(term.measure)


def _charts(trial: Trial, seconds: list[float], sent: dict[str, list[float]]) -> list[dict[str, Any]]:
    """Prometheus keeps nothing of a run, so these are of the series that the trial has."""
    by_name: dict[str, list[Series]] = defaultdict(list)
    for series in trial.series:
        by_name[series.name].append(series)
    groups = {
        "Overview": [
            scene.chart(title, unit, seconds, sent if name == "load/sent" else _lines(by_name[name], seconds))
            for title, name, unit in NODE_CHARTS
        ]
    }
    counters = {w.series: w.counter for node in trial.plan.nodes.values() for w in node.watches}
    watched = {m.series: (name, m) for name, m in trial.plan.measures.items() if m.series in counters}
    boards = {board.title: " ".join(p.query for p in board.panels) for board in dashboard.shipped().values()}
    titles: set[str] = set()
    for key, (name, measure) in watched.items():
        # With the dashboard that has the most of that program's metrics.
        program = key.removeprefix("secbed_").partition("_")[0]
        mentions, group = max((queries.count(f"{program}_"), title) for title, queries in boards.items())
        group = group if mentions else program
        title = name.rpartition(".")[2].replace("_", " ").capitalize() + " so far" * counters[key]
        title += f", {program}" * (title in titles)
        titles.add(title)
        lines = _lines(by_name[key], seconds, counters[key])
        groups.setdefault(group, []).append(scene.chart(title, measure.unit, seconds, lines))
    return [
        {"title": title, "charts": kept} for title, each in groups.items() if (kept := [*filter(None, each)])
    ]


def _lines(
    series: Iterable[Series], seconds: list[float], is_counter: bool = False
) -> dict[str, list[float]]:
    """Each node's latest value at these times."""
    lines = {}
    for each in series:
        if each.node != HOST and each.times:
            values = np.cumsum([0, *each.values]) if is_counter else np.array([each.values[0], *each.values])
            lines[each.node] = values[np.searchsorted(each.times, seconds, side="right")].tolist()
    return lines
