"""Checks that this machine can run scenarios, by starting one on each engine."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from secbed.common import paths, units
from secbed.common.errors import EnvironmentFailure
from secbed.plan.compiler import Experiment
from secbed.plan.model import Plan
from secbed.run.engines import capacity, choice, dockerd, tools
from secbed.run.engines.engine import listen
from secbed.run.engines.prerequisites import DISK_FOR_A_BUILD
from secbed.run.layout import SITES, Site
from secbed.run.notices import Listener


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Literal["ok", "warning", "FAILED"]
    detail: str


def examine(plan: Plan, engines: list[str], notify: Listener) -> Iterator[Finding]:
    for name in engines:
        yield _attempt(f"engine {name}", "FAILED", partial(_start, name, notify))
    if "local" in engines:
        yield _attempt("Prometheus for the local engine", "warning", lambda: tools.require("prometheus"))
    for site in SITES:
        yield _attempt(f"port for {site.title}", "warning", partial(_try_port, site))
    for name in engines:
        yield _attempt(f"room under {name}", "FAILED", partial(_try_room, plan, name))
    free = shutil.disk_usage(paths.ROOT).free
    detail = f"{units.show(free, 'B')} free; a cold build takes up to {units.show(DISK_FOR_A_BUILD, 'B')}"
    yield Finding("disk", "ok" if free > DISK_FOR_A_BUILD else "warning", detail)
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    yield Finding("CPU", "ok" if load < cores / 2 else "warning", f"load {load:.1f} on {cores} cores")


def _try_room(plan: Plan, engine: str) -> str:
    if engine == "local":
        capacity.refuse(plan)
    elif engine == "docker" and not dockerd.why_unavailable():
        capacity.refuse_containers(plan, dockerd.info(), watched=True)
    else:
        return "not checked"
    return f"{len(plan.nodes)} nodes fit"


def _attempt(subject: str, on_failure: Literal["warning", "FAILED"], check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, "ok", check())
    except EnvironmentFailure as error:
        return Finding(subject, on_failure, str(error))


def _try_port(site: Site) -> str:
    with listen(site) as listener:
        return f"{listener.getsockname()[1]} is free"


def _start(name: str, notify: Listener) -> str:
    plan = Experiment("slow-link", short=True).default_plan()
    trial = choice.ENGINES[name].play_once(plan, notify)
    return f"a link measured {trial.calibrations[0].describe()}; timer noise {units.show(trial.timer_noise, 's')}"
