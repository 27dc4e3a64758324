"""Papers' claims, benchmark suites, and the sections of published results."""

from typing import Any, Self

from pydantic import Field, model_validator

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
    peer: Text | None = None  # one of the suite's, which its scenario runs


class Peer(Strict):
    """A program to measure beside ours: from crates.io, from a folder of Rust, or else from the PATH."""

    crate: Text | None = None
    version: Text | None = None
    folder: Text | None = None  # from the suite's file
    ask: Arguments | None = None  # a command that prints its version
    hint: Text = ""  # how to get it

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.crate) != bool(self.version) or (self.crate and self.folder):
            raise ValueError("a peer has a 'crate' and its 'version', or a 'folder', or neither")
        return self


class Suite(Versioned):
    summary: Text
    peers: dict[Text, Peer] = {}  # by the name of the program
    programs: list[Arguments] = []
    ratios: list[Ratio] = []
    scale: Text | None = None  # a scenario with the parameters `nodes` and `pings`, to play at several sizes
    start_up: Text | None = None  # a scenario with a parameter `nodes`, on which to compare the engines


class Part(Scale):
    """One heading of the published results. `set`, `sweep` and `repeat` are those of its `scenario`."""

    title: Text = ""
    text: Text = ""  # Markdown on the method
    paper: Text | None = None
    suite: Text | None = None
    scenario: Text | None = None
    soak: Text | None = None  # a scenario to soak
    show: Texts = []  # figures and tables that the scenario declares; of a paper, as FIGURE/NAME
    peers: dict[Text, Peer] = {}

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(map(bool, (self.paper, self.suite, self.scenario, self.soak))) != 1:
            raise ValueError("a part has one of 'paper', 'suite', 'scenario' and 'soak'")
        if not self.scenario and (self.set or self.sweep or self.repeat):
            raise ValueError("only a part with a 'scenario' has 'set', 'sweep' or 'repeat'")
        if (self.scenario and not self.show) or (self.show and not (self.scenario or self.paper)):
            raise ValueError("a 'scenario' needs 'show', a 'paper' may have it, and no other part does")
        return self


class Section(Versioned):
    title: Text
    text: Text = ""
    parts: list[Part]
    headlines: dict[Text, Text] = {}  # words for the README, and the claim or benchmark that each stands for
    not_run: Texts = []
