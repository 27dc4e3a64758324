"""Quantities as people type them, and as people read them."""

import math
import re
from functools import lru_cache
from typing import Literal

Unit = Literal["s", "B", "bit/s", "1/s", "count", "ratio", "number", "s/B", "1/B"]

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*?)\s*", re.DOTALL)
_PREFIXED = re.compile(r"([kmgt]i?)?(.*)", re.DOTALL | re.IGNORECASE)
_PREFIXES = {"": 1} | {p: 1000**n for n, p in enumerate("kmgt", 1)}
_PREFIXES |= {f"{p}i": 1024**n for n, p in enumerate("kmgt", 1)}
_SECONDS = {
    name: factor
    for names, factor in {
        "ns": 1e-9,
        "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec": 1e-6,
        "ms msec": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hour hours": 3600,
        "d day days": 86400,
    }.items()
    for name in names.split()
}
_EXAMPLES: dict[Unit, str] = {
    "s": "a duration such as 20ms or 3s",
    "B": "a size such as 1500B or 64MiB",
    "bit/s": "a rate such as 10mbit or 80kB/s",
    "1/s": "a frequency such as 50/s",
    "ratio": "a percentage such as 5%",
    "count": "a plain number",
    "number": "a plain number",
    "s/B": "a time for each size, such as 20ns/B or 3ms/MB",
    "1/B": "a number for each size, such as 2/MB",
}


def parse(value: object, unit: Unit) -> float:
    """A quantity in base units. Raises ValueError with the cause."""
    return _parse(str(value), unit)


@lru_cache(maxsize=2**16)
def _parse(text: str, unit: Unit) -> float:
    wanted = _EXAMPLES[unit]
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"expected {wanted}, not '{text}'")
    number, suffix = float(match[1]), match[2]
    if suffix.startswith(","):
        raise ValueError(f"'{text}' has a comma; write a decimal point and no thousands separator")
    factor = _factor(suffix, unit)
    if factor is None and not suffix:
        raise ValueError(f"'{text}' has no unit; expected {wanted}")
    if factor is None and _PREFIXED.sub(r"\2", suffix, count=1).lower() == "b":
        raise ValueError(f"'{text}' could mean bits or bytes; expected {wanted}")
    if factor is None:
        raise ValueError(f"'{text}' has the wrong unit; expected {wanted}")
    if not math.isfinite(number * factor) or (number < 0 and unit != "number"):
        raise ValueError(f"'{text}' is {'negative' if number < 0 else 'too large'}")
    if unit == "ratio" and number > 100:
        raise ValueError(f"'{text}' is more than 100%")
    # Rounding makes 0.3s and 300ms the same number.
    return float(f"{number * factor:.15g}")


def guess(value: object) -> tuple[float, Unit] | None:
    """The quantity that a parameter's value spells, if it is one."""
    for unit in _EXAMPLES:
        try:
            return parse(value, unit), unit
        except ValueError:
            continue
    return None


def _factor(suffix: str, unit: Unit) -> float | None:
    match unit:
        case "s":
            return _SECONDS.get(suffix.lower())
        case "1/s":
            period = _SECONDS.get(suffix[1:].strip().lower()) if suffix.startswith("/") else None
            return 1 / period if period else {"hz": 1, "khz": 1000}.get(suffix.lower())
        case "ratio":
            return 0.01 if suffix == "%" else None
        case "count" | "number":
            return None if suffix else 1
        case "s/B" | "1/B":
            above, _, below = suffix.partition("/")
            top, size = _factor(above, "s" if unit == "s/B" else "number"), _factor(below, "B")
            return top / size if top and size else None
    prefix, base = _PREFIXED.sub(r"\1", suffix, count=1), _PREFIXED.sub(r"\2", suffix, count=1)
    if unit == "B":
        is_bytes = base == "B" or base.lower() in ("byte", "bytes") or suffix.lower().endswith("ib")
        return _PREFIXES[prefix.lower()] if is_bytes else None
    if base in ("B/s", "Bps") or base.lower() in ("byte/s", "bytes/s"):
        return 8 * _PREFIXES[prefix.lower()]
    is_bits = base in ("b/s", "bps") or base.lower() in ("bit", "bits", "bit/s", "bits/s", "bit/sec")
    return _PREFIXES[prefix.lower()] if is_bits else None


def scale(value: float, unit: Unit) -> tuple[float, str]:
    """The divisor and label that suit a value of this size."""
    steps: dict[Unit, list[tuple[float, str]]] = {
        "s": [(1, "s"), (1e-3, "ms"), (1e-6, "\N{MICRO SIGN}s")],
        "B": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")],
        "bit/s": [(1e9, "Gbit/s"), (1e6, "Mbit/s"), (1e3, "kbit/s"), (1, "bit/s")],
        "1/s": [(1, "/s")],
        "s/B": [(1e-3, "ms/B"), (1e-6, "\N{MICRO SIGN}s/B"), (1e-9, "ns/B")],
        "1/B": [(1, "/B"), (1e-3, "/kB"), (1e-6, "/MB")],
        "ratio": [(0.01, "%")],
    }
    if unit == "s" and abs(value) >= 7200:
        return (86400, "d") if abs(value) >= 3 * 86400 else (3600, "h")
    choices = steps.get(unit, [(1, "")])
    if value == 0:
        return next((choice for choice in choices if choice[0] == 1), choices[0])
    return next((choice for choice in choices if abs(value) >= choice[0]), choices[-1])


def show(value: float | None, unit: Unit, interval: float | None = None) -> str:
    if value is None:
        return "no samples"
    divisor, label = scale(value, unit)
    text = _digits(value / divisor, 4)
    if interval is not None:
        is_rounding_error = interval < 1e-12 * abs(value)
        text += f" ± {_digits(0 if is_rounding_error else interval / divisor, 2)}"
    return text + (f" {label}" if label[:1].isalpha() else label)


def _digits(number: float, significant: int) -> str:
    return f"{number:,.0f}" if abs(number) >= 10**significant - 0.5 else f"{number:.{significant}g}"
