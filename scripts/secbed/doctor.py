"""Checks that this machine can run scenarios, by starting one on each engine."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from secbed import paths, units
from secbed.engines import choice, tools
from secbed.engines.base import listen
from secbed.engines.layout import SITES, Site
from secbed.errors import EnvironmentFailure
from secbed.notices import Listener
from secbed.plan.compiler import Experiment
from secbed.plan.model import Plan

NEIGHBOUR_LIMIT = Path("/proc/sys/net/ipv4/neigh/default/gc_thresh3")
USUAL_NEIGHBOUR_LIMIT = 1024
DISK_FOR_A_BUILD = 8e9


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Literal["ok", "warning", "FAILED"]
    detail: str


def examine(plan: Plan, engines: list[str], tell: Listener) -> Iterator[Finding]:
    for name in engines:
        yield _attempt(f"engine {name}", "FAILED", partial(_start, name, tell))
    if "local" in engines:
        yield _attempt("Prometheus for the local engine", "warning", lambda: tools.require("prometheus"))
    for site in SITES:
        yield _attempt(f"port for {site.title}", "warning", partial(_try_port, site))
    limit = int(NEIGHBOUR_LIMIT.read_text()) if NEIGHBOUR_LIMIT.exists() else USUAL_NEIGHBOUR_LIMIT
    for name in engines:
        yield neighbour_table(len(plan.nodes), name, limit)
    free = shutil.disk_usage(paths.ROOT).free
    detail = f"{units.show(free, 'B')} free; a cold build takes up to {units.show(DISK_FOR_A_BUILD, 'B')}"
    yield Finding("disk", "ok" if free > DISK_FOR_A_BUILD else "warning", detail)
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    yield Finding("CPU", "ok" if load < cores / 2 else "warning", f"load {load:.1f} on {cores} cores")


def neighbour_table(nodes: int, engine: str, limit: int) -> Finding:
    """All namespaces share one table. Entries on `lab` are permanent and do not count; those on `control` do."""
    # A node learns the hub. In Docker it learns the conductor and Prometheus, and both learn it.
    needed = nodes * (1 if engine == "local" else 4)
    subject, detail = f"neighbour table, {engine}", f"{nodes} nodes need {needed} of {limit} entries"
    if needed <= 0.9 * limit:
        return Finding(subject, "ok", detail)
    remedy = f"sudo sysctl net.ipv4.neigh.default.gc_thresh3={2 * needed}"
    return Finding(subject, "FAILED", f"{detail}, so it will overflow; run: {remedy}")


def _attempt(subject: str, on_failure: Literal["warning", "FAILED"], check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, "ok", check())
    except EnvironmentFailure as error:
        return Finding(subject, on_failure, str(error))


def _try_port(site: Site) -> str:
    with listen(site) as listener:
        return f"{listener.getsockname()[1]} is free"


def _start(name: str, tell: Listener) -> str:
    plan = Experiment("slow-link", short=True).default_plan()
    trial = choice.ENGINES[name].play_once(plan, tell)
    return f"a link measured {trial.calibrations[0].describe()}; timer noise {units.show(trial.timer_noise, 's')}"
