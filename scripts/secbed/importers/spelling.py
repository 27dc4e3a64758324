"""Writes quantities as a person would, such as `2.5mbit` and `40ms`."""

from decimal import Decimal
from functools import lru_cache

from secbed.importers.model import UNLIMITED


def number(value: Decimal) -> str:
    return f"{value.normalize():f}"


@lru_cache(maxsize=2**16)
def time(seconds: Decimal) -> str:
    return f"{number(seconds)}s"


def delay(seconds: Decimal) -> str:
    return f"{number(1000 * seconds)}ms" if seconds < 1 else time(seconds)


def rate(bits: Decimal) -> str:
    if bits == UNLIMITED:
        return "unlimited"
    prefix, factor = next(
        ((p, f) for p, f in [("g", 10**9), ("m", 10**6), ("k", 10**3)] if bits >= f), ("", 1)
    )
    return f"{number(bits / factor)}{prefix}bit"


def length(seconds: Decimal) -> str:
    """Roughly, for a remark."""
    unit, factor = next(
        ((u, f) for u, f in [("d", 86400), ("h", 3600), ("min", 60)] if seconds >= 2 * f), ("s", 1)
    )
    return f"{number(round(seconds / factor, 1))} {unit}"
