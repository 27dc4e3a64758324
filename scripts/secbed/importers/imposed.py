"""The rate and delay that a user gives every link, in place of the file's."""

from decimal import Decimal
from typing import NamedTuple

from secbed.common import units
from secbed.common.errors import BadInput
from secbed.importers.model import UNLIMITED, Quality, Spans


class Imposed(NamedTuple):
    rate: Decimal | None
    delay: Decimal | None

    @classmethod
    def parse(cls, rate: str | None, delay: str | None) -> "Imposed":
        return cls(
            UNLIMITED if rate == "unlimited" else _quantity("--rate", rate, "bit/s"),
            _quantity("--delay", delay, "s"),
        )

    def on(self, quality: Quality) -> Quality:
        return quality._replace(
            rate=quality.rate if self.rate is None else self.rate,
            delay=quality.delay if self.delay is None else self.delay,
            queue=None if self.rate == UNLIMITED else quality.queue,
        )

    def on_all(self, spans: Spans) -> Spans:
        if self.rate is None and self.delay is None:
            return spans
        return {
            pair: [span._replace(quality=self.on(span.quality)) for span in listed]
            for pair, listed in spans.items()
        }


def _quantity(flag: str, text: str | None, unit: units.Unit) -> Decimal | None:
    try:
        return None if text is None else Decimal(repr(units.parse(text, unit)))
    except ValueError as error:
        raise BadInput(f"{flag}: {error}") from error
