"""The line rates that network maps name in their legends."""

import re
from decimal import Decimal

_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_CARRIERS = {"oc": 51_840_000, "stm": 155_520_000}
_NAMED = {
    "t1": 1_544_000,
    "e1": 2_048_000,
    "e3": 34_368_000,
    "t3": 44_736_000,
    "ds3": 44_736_000,
    "fe": 10**8,
    "ge": 10**9,
    "gbe": 10**9,
    "gige": 10**9,
}
_SPEED = re.compile(
    r"""(?<![\w.,])(?:(?P<before>\d{1,3})\ ?[x*]\ ?)?
    (?: (?P<carrier>oc|stm)[-\ ]?(?P<level>\d{1,3})c?
      | (?P<number>\d{1,12}(?:\.\d{1,6})?)\ ?(?P<prefix>[kmg]?)(?:bit/s|b/s|bps|bs|(?<=g)b?e|(?<=g)ige)
      | (?P<name>[te][13]|ds-?3|fe|gb?e|gige) )
    (?:\ ?[x*]\ ?(?P<after>\d{1,3}))?(?!\w)""",
    re.VERBOSE,
)
# Bounds, ranges, sums and unknown multiples name no one rate.
_VAGUE = re.compile(r"[<>+]|\b[\d.]+ ?[kmg]? ?[-/] ?\d|\bn ?[x*]|below|above|less|more|up to")


def of_label(label: str) -> Decimal | None:
    """The rate in bit/s, if the label names exactly one, as `OC-192c`, `4x155Mbps` and `OC12/STM4` do."""
    label = " ".join(label.lower().split())
    rates = [_rate(found) for found in _SPEED.finditer(label)]
    # `45 Mbps DS-3` says the same twice, once rounded.
    if not rates or _VAGUE.search(label) or max(rates) > min(rates) * Decimal("1.02"):
        return None
    return rates[0] or None


def _rate(found: re.Match[str]) -> Decimal:
    if found["carrier"]:
        rate = Decimal(_CARRIERS[found["carrier"]] * int(found["level"]))
    elif found["number"]:
        rate = Decimal(found["number"]) * _PREFIXES[found["prefix"]]
    else:
        rate = Decimal(_NAMED.get(found["name"].replace("-", ""), 0))
    return rate * int(found["before"] or 1) * int(found["after"] or 1)
