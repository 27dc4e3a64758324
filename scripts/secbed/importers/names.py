"""Host names for nodes, whatever their files call them."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping

from secbed.importers.model import Remarks
from secbed.plan.context import RESERVED_NAMES

# This leaves room for a number within the 48 characters of a name.
LONGEST = 42


def assign(labels: Mapping[str, str], reserved: Iterable[str], remarks: Remarks) -> dict[str, str]:
    """A name for each key. A label that is already a name keeps it, even if another would map to it."""
    taken = {*RESERVED_NAMES, *reserved}
    wanted = {key: _nearest_name(label) for key, label in labels.items()}
    names = {}
    for key in sorted(labels, key=lambda key: wanted[key] != labels[key].lower()):
        if wanted[key] not in taken:
            names[key] = wanted[key]
            taken.add(wanted[key])
    for key, label in labels.items():
        if key not in names:
            numbered = (f"{wanted[key]}-{number}" for number in itertools.count(2))
            names[key] = next(name for name in numbered if name not in taken)
            taken.add(names[key])
        if names[key] != label.lower():
            remarks.add("renamed nodes", f"{' '.join(label.split())[:60]} > {names[key]}")
    return {key: names[key] for key in labels}


def _nearest_name(label: str) -> str:
    letters = (each for each in unicodedata.normalize("NFKD", label) if not unicodedata.combining(each))
    name = re.sub(r"[^a-z0-9_]+", "-", "".join(letters).casefold()).strip("-_")
    name = f"n{name}" if name[:1].isdigit() else name or "node"
    return name[:LONGEST].rstrip("-_")
