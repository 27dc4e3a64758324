"""What a trial keeps of its programs' reports for the console: packets, messages and strips.

daemons/common/runtime/src/inspect.rs writes them. They are no samples, and no measure reads them.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Fate = Literal["sent", "accepted", "dropped"]
Text = Annotated[str, Field(max_length=500)]


class Report(BaseModel):
    at: float  # Unix time
    node: str
    number: int = Field(default=0, exclude=True)  # in the order of arrival, while the trial plays


class Packet(Report):
    fate: Fate
    kind: Text
    peer: Text | None = None  # the name of a node, if the program's words for the other end name one
    size: int | None = None
    fields: list[tuple[Text, Text]] = Field(default=[], max_length=12)
    verdict: Text | None = None


class Sight(Report):
    """A message as one party sees it."""

    id: Text
    party: Literal["sender", "eavesdropper", "receiver"]
    readable: bool
    text: Text  # in hexadecimal, unless it is readable
    size: int | None = None
    note: Text = ""


class Strip(Report):
    title: Text
    legend: list[Text] = Field(min_length=1, max_length=10)
    cells: str = Field(pattern=r"^[0-9]*$", max_length=1024)  # each an index into the legend
    caption: Text = ""


class Inspection(BaseModel):
    """Every list is in the order of arrival."""

    packets: dict[str, dict[Fate, list[Packet]]] = {}  # by node
    strips: dict[str, dict[str, list[Strip]]] = {}  # by node and title
    messages: dict[str, list[Sight]] = {}  # by id
