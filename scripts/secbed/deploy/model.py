"""What one host runs, with nothing left to look up."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Places:
    """Where a node's programs find things. These are the same under Compose and systemd."""

    deployment: str
    node: str
    own_files: str | None = None  # the user's choice for `files`

    @property
    def instance(self) -> str:
        return f"{self.deployment}-{self.node}"

    @property
    def state(self) -> str:
        return f"/var/lib/secbed/{self.instance}"

    @property
    def run(self) -> str:
        return f"/run/secbed-{self.instance}"

    @property
    def etc(self) -> str:
        """The folder's `config`."""
        return f"/etc/secbed/{self.instance}"

    @property
    def files(self) -> str:
        return self.own_files or f"/srv/secbed/{self.instance}"

    @property
    def placeholders(self) -> dict[str, str]:
        return {
            "state": self.state,
            "sweep": self.state,
            "public": f"{self.state}/public",
            "config": f"{self.state}/config",
            "run": self.run,
            "peers": f"{self.etc}/peers",
            "files": self.files,
        }


@dataclass(frozen=True)
class Step:
    name: str
    argv: list[str]
    output: str
    creates: str


@dataclass(frozen=True)
class Daemon:
    name: str
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    is_ours: bool = False  # and so has `status` and `health`
    reloads: bool = False
    health: list[str] = field(default_factory=list)
    may_finish: bool = False
    reads_files: bool = False
    writes_files: bool = False
    metrics: str | None = None  # where Prometheus finds it


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    arguments: list[str]
    argv: dict[str, list[str]]  # for each node that its first argument may name, or else for ""

    @property
    def usage(self) -> str:
        return " ".join([self.name, *(["NODE"] if "" not in self.argv else []), *self.arguments])


@dataclass(frozen=True)
class Port:
    transport: str
    number: int
    callers: list[str] | None  # None is anyone
    help: str


@dataclass(frozen=True)
class Target:
    address: str
    labels: dict[str, str]


@dataclass(frozen=True)
class Monitor:
    prometheus: str
    grafana: int
    targets: list[Target]


@dataclass
class Host:
    places: Places
    role: str
    own_image: str | None
    env: dict[str, str]
    files_help: str
    keys: list[Step]
    config: dict[str, str]
    configure: list[Step]
    commands: list[Command]
    ports: list[Port]
    notes: list[str]
    daemons: list[Daemon] = field(default_factory=list)
    address: str | None = None  # on which it listens
    needs: list[str] = field(default_factory=list)  # the nodes whose public files it reads
    needed_by: list[str] = field(default_factory=list)
    project: dict[str, Path] = field(default_factory=dict)  # the files that `{here}` names
    monitor: Monitor | None = None

    @property
    def node(self) -> str:
        return self.places.node

    @property
    def argvs(self) -> list[list[str]]:
        """Of all its steps, daemons and commands."""
        steps = [step.argv for step in (*self.keys, *self.configure)]
        variants = [argv for command in self.commands for argv in command.argv.values()]
        return [*steps, *(daemon.argv for daemon in self.daemons), *variants]
