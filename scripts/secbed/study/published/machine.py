"""What the published data say of their machine and programs, and whether that machine was idle."""

import os
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from secbed import __version__
from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.results.validity import STOLEN
from secbed.run.engines import binaries, tools
from secbed.run.engines.host import this_host

OTHER_WORK = 0.25  # of the host's cores, past which a benchmark's run is invalid
SOURCES = ("configs", "daemons", "images", "scenarios", "scripts")

T = TypeVar("T")


class Origin(BaseModel):
    machine: str
    build: str  # of the daemons
    commit: str
    date: str
    seconds: int = 0  # that it took to measure


def describe() -> str:
    """Virtual machines give several generations of a processor the same name, so it adds their numbers."""
    host, cpuinfo = this_host(), Path("/proc/cpuinfo").read_text()
    numbers = dict(re.findall(r"^(?:cpu |CPU )?(family|model|part)\s*: (\w+)$", cpuinfo, re.MULTILINE))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    kernel = re.sub(r"(\d+\.\d+).*", r"\1", host.kernel)
    processor = ", ".join([host.cpu, *(f"{key} {number}" for key, number in numbers.items())])
    return f"{processor}; {host.cores} cores, {memory:.0f} GiB, {kernel}"


def origin() -> Origin:
    git = ["git", "-C", str(paths.ROOT)]
    try:
        commit = tools.run([*git, "rev-parse", "--short", "HEAD"]).strip()
        commit += " with changes" * bool(tools.run([*git, "status", "--porcelain", "--", *SOURCES]))
    except EnvironmentFailure:
        commit = __version__
    build = Path(os.environ.get(binaries.VARIABLE) or "release").name
    return Origin(machine=describe(), build=build, commit=commit, date=datetime.now(UTC).date().isoformat())


def watched(measure: Callable[[], T]) -> tuple[T, str]:
    """Gives what it returns, and why it is invalid if the host did other work meanwhile."""
    before = _times()
    found = measure()
    wall, others, stolen = (now - then for now, then in zip(_times(), before, strict=True))
    room = max(wall, 1) * (os.cpu_count() or 1)  # the kernel counts in ticks, so shorter runs say little
    if stolen >= STOLEN * room:
        return found, f"a hypervisor took {stolen / room:.0%} of the host's CPU"
    return found, f"other work took {others / room:.0%} of the host's CPU" * (others >= OTHER_WORK * room)


def _times() -> tuple[float, float, float]:
    """The clock, the CPU time of processes other than ours, and the hypervisor's. Interrupts may be ours."""
    with Path("/proc/stat").open() as stat:
        user, nice, system, _, _, _, _, steal = map(int, stat.readline().split()[1:9])
    tick = os.sysconf("SC_CLK_TCK")
    return time.monotonic(), (user + nice + system) / tick - sum(os.times()[:4]), steal / tick
