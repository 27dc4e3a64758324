"""What the console shows of a session, as JSON. The cost of a state does not grow with the network."""

import json
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from secbed.common import limits
from secbed.console.buttons import Buttons
from secbed.plan.mobility.picture import Picture, windows
from secbed.plan.model import Plan
from secbed.results import measures
from secbed.results.view import scene
from secbed.run.conductor.player import Player
from secbed.run.conductor.rounds import Rounds

# Moving nodes are told a little ahead of time, so that the page can draw them between two states.
AHEAD = 1.5  # seconds
TURNS = 50  # of one node in that time
TIMED_STEPS = 200  # earlier ones are listed at their planned times
# The share of the conductor's time that surveys may take.
SURVEYING = 0.03
# Whoever looks within this many seconds of another is shown the same survey.
SHARED_FOR = 0.4


@dataclass(frozen=True)
class Survey:
    """What takes a pass over the whole network."""

    player: Player
    is_final: bool
    stale: float  # on the monotonic clock
    traffic: dict[tuple[str, str], float]
    acting: set[str]
    times: dict[int, float]  # when the latest steps fired
    expectations: list[dict[str, str]]
    load: dict[str, Any]
    closed: int


class View:
    def __init__(self, rounds: Rounds, buttons: Buttons) -> None:
        self._rounds = rounds
        self._session = rounds.session
        self._buttons = buttons
        plan = self._session.plan
        self.is_whole = scene.is_drawn_whole(plan)
        self._picture = Picture(plan, plan.movement) if plan.movement and self.is_whole else None
        self._radios = {(each.source, each.target): each for each in plan.directions if each.radio}
        self._targets: dict[str, set[str]] = defaultdict(set)
        for each in plan.directions:
            self._targets[each.source].add(each.target)
        self._scene: tuple[Plan | None, str, str] = (None, "", "")
        self._survey: Survey | None = None

    def scene(self) -> tuple[str, str]:
        """Its id and its JSON, which the page asks for again only when the id changes."""
        if (plan := self._session.plan) is not self._scene[0]:
            key = str(time.time_ns())
            self._scene = (plan, key, json.dumps(scene.scene(plan) | {"id": key}, separators=(",", ":")))
        return self._scene[1:]

    def state(self, names: Collection[str]) -> dict[str, Any]:
        """It has these nodes, and the links between them."""
        rounds, session, survey = self._rounds, self._session, self._surveyed()
        plan, player, trial = session.plan, session.player, session.player.trial
        now = trial.duration if player.is_finished else player.now() if trial.began else 0
        stopped = sorted(player.stopped())
        return {
            "scene": self.scene()[0],
            "scenario": plan.scenario,
            "round": rounds.number,
            "phase": rounds.phase,
            "began": trial.began,
            "now": now,
            "paused": session.pace.paused,
            "movement": self._movement(now),
            "nodes": [
                {
                    "name": name,
                    "role": plan.nodes[name].role,
                    "address": session.nodes[name].address,
                    "state": player.state_of(name),
                    "acting": name in survey.acting,
                }
                for name in names
            ],
            "links": self._links(names, now, survey),
            "totals": survey.load
            | {
                "closed": survey.closed,
                "stopped": len(stopped),
                "some_stopped": stopped[: scene.NAMED_NODES],
            },
            "fired": max(survey.times, default=-1) + 1,
            "times": survey.times,
            "expectations": survey.expectations,
            "missed": trial.missed,
            "switches": [{"label": switch.label, "on": switch.is_on} for switch in rounds.switches],
            "buttons": [
                {
                    "label": button.label,
                    "field": button.field,
                    "text": button.act.calls[0].options.get(button.field or "", ""),
                    "length": limits.FIELD_LENGTH,
                    "reply": (reply := self._buttons.reply(index)) and asdict(reply),
                }
                for index, button in enumerate(plan.buttons)
            ],
        }

    def _links(self, names: Collection[str], now: float, survey: Survey) -> list[dict[str, Any]]:
        links, among = [], set(names)
        for a, b in [(name, other) for name in names for other in sorted(self._targets[name] & among)]:
            radio = self._radios.get((a, b)) if self._picture else None
            in_range = windows(radio, now, now + AHEAD) if radio else None
            # Of all the pairs that ever meet, only those that are about to be in range.
            if in_range != []:
                shape = self._session.link_table.shapes[a, b]
                is_open = shape.up and (bool(in_range) or self._session.player.recorder.is_open(a, b))
                links.append(
                    {"from": a, "to": b, "rate": shape.rate, "delay": shape.delay, "loss": shape.loss}
                    | {"traffic": survey.traffic.get((a, b), 0), "open": is_open, "in_range": in_range}
                )
        return links

    def _movement(self, now: float) -> dict[str, Any] | None:
        if not (picture := self._picture):
            return None
        player = self._session.player
        return scene.ground(picture) | {
            "playing": bool(player.trial.began) and not player.is_finished,
            "until": now + AHEAD,
            "tracks": {name: picture.track(name, now, now + AHEAD)[:TURNS] for name in player.plan.nodes},
        }

    def _surveyed(self) -> Survey:
        player, last, started = self._session.player, self._survey, time.monotonic()
        if last and (last.player, last.is_final) == (player, player.is_finished) and started < last.stale:
            return last
        trial, plan, recorder = player.trial, player.plan, player.recorder
        fresh = player.now() - 2 * recorder.interval  # a quiet link reports nothing
        traffic, sent = {}, {}
        for series in trial.series:
            if series.name.startswith("load/") and series.times[-1] > fresh:
                if series.name == "load/sent":
                    sent[series.node] = series.values[-1]
                elif series.name.startswith("load/link/"):
                    traffic[series.node, series.name.removeprefix("load/link/")] = series.values[-1]
        known, expectations = measures.expected(trial) if plan.expectations else {}, []
        for each in plan.expectations:
            actions = [plan.measures[name].action for name in each.measures]
            # A node's measure may still change until the round is over.
            is_settled = player.is_finished or all(action and player.has_ended(action) for action in actions)
            shown = scene.expectation(plan, each, known, is_settled)
            if measures.is_interrupted(trial, each):
                shown["verdict"] = "interrupted"
            expectations.append(shown)
        shapes = {} if self.is_whole else self._session.link_table.shapes
        closed = {
            frozenset(ends) for ends, shape in shapes.items() if not (shape.up and recorder.is_open(*ends))
        }
        fired = sorted(
            (event.step, round(max(event.due, 0), 1)) for event in trial.events if event.step is not None
        )
        acting, load = player.acting(), scene.load(sent)
        stale = started + max((time.monotonic() - started) / SURVEYING, SHARED_FOR)
        self._survey = Survey(
            player,
            player.is_finished,
            stale,
            traffic,
            acting,
            dict(fired[-TIMED_STEPS:]),
            expectations,
            load,
            len(closed),
        )
        return self._survey
