"""The definition of a dashboard, which docs/roles.md describes."""

from secbed import paths
from secbed.formats import source
from secbed.formats.fields import Strict, Text, Versioned
from secbed.units import Unit


class Panel(Strict):
    title: Text
    unit: Unit
    query: Text
    legend: Text = "{{node}}"


class Dashboard(Versioned):
    title: Text
    scenario: Text  # one in which every panel has data
    panels: list[Panel]


def shipped() -> dict[str, Dashboard]:
    return {
        name: source.read(Dashboard, path)
        for name, path in paths.shipped(paths.CONFIGS / "dashboards").items()
    }
