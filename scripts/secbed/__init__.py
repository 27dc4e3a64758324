"""secbed's orchestrator: it reads scenarios, starts nodes and draws results."""

__version__ = "0.1.0"
