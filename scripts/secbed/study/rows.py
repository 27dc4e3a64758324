"""A benchmark's ratio, with its target and verdict."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from secbed.results import inference
from secbed.study.readings import Measured, Target, Verdict


@dataclass(frozen=True)
class Row:
    name: str
    measured: Measured | None = None  # None if this machine could not measure it
    target: Target = field(default_factory=Target)
    remarks: str = ""
    sound: bool = True  # the expectations of the run that it was read from held
    peer: str = ""  # what it was measured beside, with its version

    @property
    def ratio(self) -> float | None:
        return self.measured.mean if self.measured else None

    @property
    def interval(self) -> tuple[float, float] | None:
        low, high = (self.measured.low, self.measured.high) if self.measured else (None, None)
        return None if low is None or high is None else (low, high)

    @property
    def verdict(self) -> Verdict | Literal["skipped", "no target"]:
        if not self.measured:
            return "skipped"
        if not self.measured.is_tested:
            return "not tested"
        if not self.sound or not (verdict := self.target.judge(self.measured)):
            return "does not hold"
        return verdict if str(self.target) else "no target"

    @property
    def ok(self) -> bool:
        return self.verdict in ("holds", "no target")

    def as_json(self) -> dict[str, Any]:
        sides = [side for side in (self.target.at_least, self.target.at_most) if side is not None]
        target = sides if len(sides) == 2 else next(iter(sides), None)
        row = {"name": self.name, "ratio": self.ratio, "interval": self.interval, "target": target}
        row |= {"verdict": self.verdict, "ok": self.ok}
        row |= {"peer": self.peer} if self.peer else {}
        return row | ({} if self.measured else {"skipped": self.remarks})


class Rows(BaseModel):
    rows: list[Row]


def quotient(above: list[float], below: list[float]) -> Measured:
    values = [a / b if b else None for a, b in zip(above, below, strict=True)]
    return Measured.of("number", inference.ratio(above, below), values)
