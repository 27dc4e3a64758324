"""What an engine asks of a hub."""

import os
from pathlib import Path
from secrets import token_urlsafe

from pydantic import BaseModel, Field

from secbed.common import paths
from secbed.plan.model import Plan


class Job(BaseModel):
    plan: Plan
    bin: Path
    tools: Path = paths.TOOLS
    token: str = Field(default_factory=token_urlsafe, repr=False)
    pods: list[str] = []  # the address of each block, under Kubernetes
    block: int = 1  # the hub's own. That of the first conducts
    folder: Path  # lasts for the sweep
    is_root: bool = os.getuid() == 0  # outside the hub's user namespace
    hold: bool = False  # whether the hub stays, and so the nodes, when the trial is over
    page_port: int = 0
    listeners: tuple[int, int, int] | None = (
        None  # for `up`: the host's sockets for both pages and Prometheus
    )

    def block_of(self, node: str) -> int:
        return self.plan.nodes[node].machine or 1

    @property
    def trial_folder(self) -> Path:
        return self.folder / "trial"

    @property
    def staged(self) -> Path:
        """The files of `{here}`."""
        return self.folder / "project"

    @property
    def held(self) -> Path:
        """Exists once a failed trial's nodes have been left up."""
        return self.trial_folder / "held"

    @property
    def result(self) -> Path:
        return self.trial_folder / "trial.json.gz"
