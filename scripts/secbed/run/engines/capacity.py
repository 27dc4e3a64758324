"""Says before a scenario starts whether this machine can hold it, and what it lacks."""

import asyncio
import os
import platform
import re
import resource
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from secbed.common import units
from secbed.common.errors import EnvironmentFailure
from secbed.plan.model import Node, Plan

# What docs/explanation/scaling.md measures. A node's share includes the kernel's, for its namespaces.
NODE_BYTES = 1.5e6
ROUTE_BYTES = 300
CONDUCTOR_BYTES = 200e6
NODE_THREADS = 3
CONTAINER_BYTES = 8e6  # for the engine's shim and its own books
BRIDGE_PORTS = 1023
# One for polls, and one for an action.
CONNECTIONS = 2
SPARE = 200  # processes, and open files
# Below this the kernel is about to kill something, and not necessarily ours.
LEAST_BYTES = 100e6
NAMESPACES = ("net", "mnt", "pid", "uts", "ipc")


class Need(NamedTuple):
    what: str
    unit: units.Unit
    needed: float
    available: float
    remedy: str

    def __str__(self) -> str:
        needed, available, lacking = (
            units.show(figure, self.unit)
            for figure in (self.needed, self.available, self.needed - self.available)
        )
        return f"{self.what}: it needs {needed} and has {available}, so it lacks {lacking}. {self.remedy}"


def refuse(plan: Plan, block: int = 1) -> None:
    nodes = [plan.nodes[name] for name in plan.blocks.get(block, [])]
    _refuse(len(nodes), _needs(plan, nodes, block == 1))


def refuse_containers(plan: Plan, info: dict[str, Any], watched: bool) -> None:
    """`info` is the engine's. The kernel of one that is on another machine cannot be asked."""
    nodes, others = list(plan.nodes.values()), "Use --engine local or kubernetes"
    is_here = info["Name"] == platform.node()
    free = _free_memory() if is_here else info["MemTotal"]
    needs = [
        Need("ports of a bridge", "count", len(nodes) + 2, BRIDGE_PORTS, others),
        Need("memory", "B", memory(plan, nodes) + CONTAINER_BYTES * len(nodes), free, others),
    ]
    if is_here:
        # All namespaces share the table. A node and each watcher need an entry for each other; those on `lab` are permanent.
        entries, name = round(len(nodes) * (4 if watched else 2) / 0.9), "net.ipv4.neigh.default.gc_thresh3"
        needs.append(
            Need(
                "the neighbour table",
                "count",
                entries,
                _sysctl(name),
                f"Run: sudo sysctl {name}={2 * entries}",
            )
        )
    _refuse(len(nodes), needs)


def _refuse(nodes: int, needs: Iterable[Need]) -> None:
    if lacking := [need for need in needs if need.needed > need.available]:
        raise EnvironmentFailure("\n  ".join([f"this host cannot hold {nodes} nodes.", *map(str, lacking)]))


def memory(plan: Plan, nodes: list[Node]) -> float:
    """The least that these nodes take. Programs take more once they work."""
    prefixes = sum(map(len, plan.announcements.prefixes.values())) if plan.announcements else 0
    hops = (plan.announcements and plan.announcements.next_hops) or len(plan.directions) / len(plan.nodes)
    # A prefix has a route through each neighbour, and a node that forwards IP has one to every other.
    routes = ROUTE_BYTES * (prefixes * hops + len(plan.nodes) * bool(plan.routing))
    return CONDUCTOR_BYTES + sum(
        NODE_BYTES + routes + sum(p.footprint for p in node.programs) for node in nodes
    )


async def watch() -> None:
    """Ends the trial in place of the kernel, since no estimate knows what a program will take."""
    while (free := _free_memory()) > LEAST_BYTES:
        await asyncio.sleep(1)
    raise EnvironmentFailure(
        f"the host has only {units.show(free, 'B')} of memory left, so the trial is stopped. Use fewer nodes"
    )


def _needs(plan: Plan, nodes: list[Node], conducts: bool) -> Iterator[Need]:
    more = "Use fewer nodes, or several machines"
    yield Need("memory", "B", memory(plan, nodes), _free_memory(), more)
    tasks = SPARE + sum(NODE_THREADS + len(node.programs) for node in nodes)
    running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    for name in ("kernel.pid_max", "kernel.threads-max"):
        remedy = f"Run: sudo sysctl {name}={2 * (tasks + running)}"
        yield Need("processes and threads", "count", tasks, _sysctl(name) - running, remedy)
    for left in _left_in_cgroups("pids", "pids.max", "pids.current"):
        yield Need(
            "processes and threads",
            "count",
            tasks,
            left,
            "Raise the cgroup's pids.max, or systemd's TasksMax",
        )
    if os.getuid():
        remedy = f"Raise `ulimit -u` to {2 * tasks}"
        yield Need("processes and threads", "count", tasks, _limit(resource.RLIMIT_NPROC, 0), remedy)
    files = SPARE + CONNECTIONS * len(plan.nodes if conducts else nodes)
    yield Need(
        "open files", "count", files, _limit(resource.RLIMIT_NOFILE, 1), f"Raise `ulimit -Hn` to {files}"
    )
    for name in (f"user.max_{kind}_namespaces" for kind in NAMESPACES):
        remedy = f"Run: sudo sysctl {name}={2 * len(nodes)}"
        yield Need("namespaces", "count", len(nodes) + 1, _sysctl(name), remedy)


def _free_memory() -> float:
    found = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    # A cgroup's use includes caches that it would give back, so only its limit is certain.
    limits = [*_left_in_cgroups("memory", "memory.max"), *_left_in_cgroups("memory", "memory.limit_in_bytes")]
    return min([int(found[1]) * 1024 if found else float("inf"), *limits])


def _left_in_cgroups(controller: str, limit: str, used: str = "") -> Iterator[float]:
    """For our cgroup and each above it that has this limit, in either version's hierarchy."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, own = line.split(":", 2)
        for group in [Path(own), *Path(own).parents] if controllers in ("", controller) else []:
            folder = Path("/sys/fs/cgroup", controllers, group.relative_to("/"))
            if (most := _number(folder / limit)) < float("inf"):
                yield most - (_number(folder / used) if used else 0)


def _sysctl(name: str) -> float:
    return _number(Path("/proc/sys", *name.split(".")))


def _number(file: Path) -> float:
    """A limit that is absent, or is `max`, is none."""
    try:
        return int(file.read_text())
    except (OSError, ValueError):
        return float("inf")


def _limit(kind: int, hard: int) -> float:
    found = resource.getrlimit(kind)[hard]
    return float("inf") if found == resource.RLIM_INFINITY else found
