"""Papers' claims and benchmark suites: figures read from scenarios and held against bounds."""

from typing import Any

from pydantic import Field

from secbed.formats.fields import Arguments, Name, Strict, Text, Texts, Versioned


class Bound(Strict):
    """Each side is a number, or a quantity in the unit of the measure."""

    at_least: Any = None
    at_most: Any = None


class Reading(Strict):
    measure: Text
    where: dict[str, Any] = {}


class Scale(Strict):
    repeat: int | None = Field(default=None, ge=1)
    set: dict[str, Any] = {}
    sweep: dict[str, list[Any]] = {}


class Figure(Scale):
    scenario: Text
    full: Scale = Scale()


class Claim(Strict):
    text: Text
    paper: Text = ""
    figure: Text | None = None
    of: Reading | None = None
    to: Reading | None = None
    holds: Bound | None = None
    not_comparable: Text | None = None


class Paper(Versioned):
    title: Text
    figures: dict[Name, Figure]
    claims: list[Claim]
    notes: Texts = []


class Ratio(Scale):
    name: Text
    scenario: Text
    of: Reading
    to: Reading | None = None
    per: Any = None  # a quantity to divide by, in place of `to`
    target: Bound = Bound()


class Suite(Versioned):
    summary: Text
    programs: list[Arguments] = []
    ratios: list[Ratio] = []
    start_up: Text | None = None  # a scenario with a parameter `nodes`, on which to compare the engines
