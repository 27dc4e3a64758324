"""A testbed for the security protocols of decentralised networks.

    results = secbed.run("slow-link", out="results/a", set={"delay": "50ms"}, repeat=3)
    results.ok, results.frame(), results.samples()

The packages are layers, and each imports only from those below it. From the top: `cli` and `entrypoints`,
`console`, `api`, `study` and `deploy`, `run`, `results` and `importers`, `plan`, `formats`, `common`.
Read `api.experiments.run` first, then `plan.compiler.Experiment` and `run.runner.Runner`.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

__version__ = "0.2.0"

__all__ = [
    "BadInput",
    "Comparison",
    "Deployment",
    "EnvironmentFailure",
    "Results",
    "SecbedError",
    "bench",
    "check",
    "compare",
    "deploy",
    "load",
    "pack",
    "publish",
    "replay",
    "report",
    "reproduce",
    "rerun",
    "run",
    "search",
    "verify",
]

if TYPE_CHECKING:
    from secbed.api.artifacts import pack, rerun, verify
    from secbed.api.comparisons import Comparison, compare
    from secbed.api.deployments import Deployment, deploy
    from secbed.api.experiments import check, run
    from secbed.api.published import publish
    from secbed.api.replays import replay
    from secbed.api.results import Results, load, report
    from secbed.api.studies import bench, reproduce, search
    from secbed.common.errors import BadInput, EnvironmentFailure, SecbedError

# Each is imported when it is first used, since every command and every conductor imports this package.
_MODULES = {
    "api.experiments": ["check", "run"],
    "api.comparisons": ["Comparison", "compare"],
    "api.deployments": ["Deployment", "deploy"],
    "api.studies": ["bench", "reproduce", "search"],
    "api.artifacts": ["pack", "rerun", "verify"],
    "api.published": ["publish"],
    "api.replays": ["replay"],
    "api.results": ["Results", "load", "report"],
    "common.errors": ["BadInput", "EnvironmentFailure", "SecbedError"],
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the layer `run` or `deploy` would otherwise put it in the place of its function.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _Package
