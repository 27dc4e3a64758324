"""The raw record of one trial. Times are seconds from the start of its timeline."""

import gzip
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from secbed.common.units import show
from secbed.plan.model import Plan
from secbed.results.inspection import Inspection

HOST = ""  # stands as the node of series that describe the whole machine
WINDOW = "node/window"  # in a large network, the seconds that each of a node's loads spans


def delay_tolerance(delay: float) -> float:
    return max(0.001, 0.03 * delay)


class Series(BaseModel):
    node: str
    action: str | None
    name: str
    times: list[float] = []
    values: list[float] = []


class Span(BaseModel):
    start: float
    end: float


class Fired(BaseModel):
    step: int | None  # None for a contact that opened or closed
    due: float
    fired: float


class Calibration(BaseModel):
    """One direction's settings, beside what test packets found before the programs started."""

    source: str
    target: str
    rate: float | None
    measured_rate: float | None
    delay: float
    measured_delay: float | None

    @property
    def holds(self) -> bool:
        delay_error = abs((self.measured_delay or 0) - self.delay)
        rate_error = abs((self.measured_rate or 0) / self.rate - 1) if self.rate else 0
        return rate_error <= 0.05 and delay_error <= delay_tolerance(self.delay)

    def describe(self) -> str:
        rate = f"{show(self.measured_rate, 'bit/s')} for {show(self.rate, 'bit/s')}"
        delay = f"{show(self.measured_delay, 's')} for {show(self.delay, 's')}"
        return ", ".join(text for text, setting in [(rate, self.rate), (delay, self.delay)] if setting)


class Impairment(BaseModel):
    """The share of a test train's packets that a setting should have touched, and the share that it did."""

    source: str
    target: str
    name: str
    setting: float
    measured: float
    tolerance: float

    @property
    def holds(self) -> bool:
        return abs(self.measured - self.setting) <= self.tolerance

    def describe(self) -> str:
        return f"{self.name} {show(self.measured, 'ratio')} for {show(self.setting, 'ratio')}"


class Machine(BaseModel):
    """Another machine of a swarm, or another pod, as measured from the conductor's machine."""

    number: int
    clock_offset: float
    underlay_delay: float  # one way
    cores: int = 0  # known of a pod's machine


class Crossing(BaseModel):
    """The link with the least delay from one machine to another."""

    source: str
    target: str
    delay: float
    added: float | None  # by the network between them, unless that lost test packets

    @property
    def holds(self) -> bool:
        return self.added is not None and self.added <= delay_tolerance(self.delay)


class Trial(BaseModel):
    format: Literal[1] = 1
    plan: Plan
    began: float = 0  # Unix time
    ready: float = 0  # the Unix time at which every program was ready
    startup: float | None = None  # seconds from the engine's first step until then
    duration: float = 0
    cores: int = 1
    timer_noise: float = 0
    machines: list[Machine] = []
    crossings: list[Crossing] = []
    calibrations: list[Calibration] = []
    impairments: list[Impairment] = []
    unrouted: str | None = None  # a route that was missing when the wait for IP routing ended
    events: list[Fired] = []
    actions: dict[str, Span] = {}
    series: list[Series] = []
    captures: dict[str, list[tuple[float, str]]] = {}  # each link's frames, by Unix time, in hexadecimal
    inspection: Inspection = Inspection()
    missed: str | None = None  # the `until` whose deadline ended the trial
    interrupted: list[str] = []  # the actions that a change by hand cut short
    drops: dict[str, dict[str, float]] = {}  # by how much each node's programs' drop counters grew
    logs: str | None = None  # the folder of its logs, from the results folder
    sources: str | None = None  # the digest of the list of the user's files, as they were for this trial

    def named(self, name: str) -> list[Series]:
        return [series for series in self.series if series.name == name]

    def evened(self) -> "Trial":
        """With each load once for every second that it spans, so that polls can be counted."""
        windows = {s.node: dict(zip(s.times, s.values, strict=True)) for s in self.named(WINDOW)}

        def even(series: Series) -> Series:
            if series.node not in windows or not series.name.startswith("load/"):
                return series
            times: list[float] = []
            values: list[float] = []
            for at, value in zip(series.times, series.values, strict=True):
                count = max(round(windows[series.node].get(at, 1)), 1)
                seconds = [at + second - (count - 1) / 2 for second in range(count)]
                times += [each for each in seconds if each >= 0]
                values += [value] * (len(times) - len(values))
            return series.model_copy(update={"times": times, "values": values})

        return self.model_copy(update={"series": [*map(even, self.series)]}) if windows else self

    def packed(self) -> bytes:
        return gzip.compress(self.model_dump_json().encode(), compresslevel=3)

    def save(self, path: Path) -> None:
        path.write_bytes(self.packed())

    @classmethod
    def load(cls, path: Path) -> "Trial":
        return cls.unpacked(path.read_bytes())

    @classmethod
    def unpacked(cls, content: bytes) -> "Trial":
        return cls.model_validate_json(gzip.decompress(content))
