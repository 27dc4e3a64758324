"""The names, ports and folders that engines and the conductor agree on."""

import hashlib
import ipaddress
import os
from dataclasses import dataclass

from secbed.common.errors import BadInput
from secbed.plan.model import Plan

LOOPBACK = "127.0.0.1"
SCENARIO_LABEL = "secbed.scenario"
HOLD_LABEL = "secbed.hold"  # on nodes that may stay up after their conductor has ended
NODE_PORT = 7000  # of a node in a container, and of a pod's hub
FIRST_NODE_PORT = 10_000  # a block's nodes follow it, on their hub's address
VXLAN_PORT = 6998  # between pods
ALIVE_FILE = "/tmp/alive"  # of a pod, touched at each heartbeat
HEARTBEAT = 5  # seconds
TOKEN_FOLDER = "/var/lib/secbed/token"
WATCH_FOLDER = "/etc/prometheus/watch"
LOG_BYTES = 10_000_000  # of each node, and of Prometheus
HISTORY = 6 * 3600  # the seconds that Prometheus keeps, and then its bytes
HISTORY_BYTES = "512MB"

# Packets pass through the delay line's TUN device and back, so the kernel must forward and accept its own addresses.
NODE_SYSCTLS = {
    "net.ipv4.ip_forward": "1",
    "net.ipv4.ip_early_demux": "0",
    "net.ipv4.conf.all.accept_local": "1",
    "net.ipv4.conf.all.rp_filter": "0",
    "net.ipv4.conf.default.rp_filter": "0",
}

# Babel speaks over link-local IPv6. The node gives an address to its tunnels alone.
BABEL_SYSCTLS = {"net.ipv6.conf.default.disable_ipv6": "0", "net.ipv6.conf.default.addr_gen_mode": "1"}


def node_sysctls(plan: Plan) -> dict[str, str]:
    babel = BABEL_SYSCTLS if plan.routing and plan.routing.protocol == "babel" else {}
    # Only on request, since Docker starts no container with an IPv6 setting on a host that has no IPv6.
    needs_loopback = any(node.ipv6_loopback for node in plan.nodes.values())
    return NODE_SYSCTLS | babel | ({"net.ipv6.conf.lo.disable_ipv6": "0"} if needs_loopback else {})


def pod_name(block: int) -> str:
    return f"block-{block}"


def scenario_filter(scenario: str | None) -> str:
    """The label of what one scenario started, or any."""
    return f"{SCENARIO_LABEL}={scenario}" if scenario else SCENARIO_LABEL


def token_digest(token: str) -> str:
    """Nodes get only this digest of the token, since a user's image may run as root and read the node's files."""
    return hashlib.sha256(token.encode()).hexdigest()


def prometheus_flags(soak: float) -> list[str]:
    """A soak of this many seconds shortens the history, so that it sees the store turn over."""
    history = min(max(round(soak / 10), 60), HISTORY) if soak else HISTORY
    block = min(history // 3, 600)
    settings = {
        "retention.time": f"{history}s",
        "retention.size": HISTORY_BYTES,
        # Its memory and its log shrink only when it writes a block, which by default is every two hours.
        "min-block-duration": f"{block}s",
        "max-block-duration": f"{block}s",
        "wal-segment-size": "10MB",
    }
    # By default any web page may read Prometheus. This pattern matches no real origin, so none may.
    return ["--web.cors.origin=none", *(f"--storage.tsdb.{name}={value}" for name, value in settings.items())]


@dataclass(frozen=True)
class Site:
    """A page that `up` publishes on 127.0.0.1."""

    service: str
    title: str
    port: int
    variable: str

    def host_address(self) -> tuple[str, int]:
        return LOOPBACK, self._port(os.environ.get(self.variable) or str(self.port))

    def compose_address(self) -> str:
        """The address as a Compose expression, which reads the same environment variable."""
        return f"{LOOPBACK}:{self.compose_port()}"

    def compose_port(self) -> str:
        return f"${{{self.variable}:-{self.port}}}"

    def _port(self, text: str) -> int:
        if not text.isdecimal() or int(text) > 65535:
            raise BadInput(f"{self.variable}: {text} is not a port number")
        return int(text)


class PublicSite(Site):
    """A read-only page, which may therefore be published on any address. By default it takes a free port."""

    def host_address(self) -> tuple[str, int]:
        text = os.environ.get(self.variable) or f"{LOOPBACK}:0"
        address, _, port = text.rpartition(":")
        try:
            return str(ipaddress.IPv4Address(address)), self._port(port)
        except ValueError as error:
            raise BadInput(
                f"{self.variable}={text} is not an address and port, such as 0.0.0.0:8081"
            ) from error

    def compose_address(self) -> str:
        return f"${{{self.variable}:-{LOOPBACK}:0}}"


PAGE = Site("conductor", "Console", 8080, "SECBED_PAGE_PORT")
AUDIENCE = PublicSite("conductor", "Read-only", 8081, "SECBED_AUDIENCE")
PROMETHEUS = Site("conductor", "Prometheus", 9090, "SECBED_PROMETHEUS_PORT")
GRAFANA = Site("grafana", "Grafana", 3000, "SECBED_GRAFANA_PORT")
SITES = (PAGE, AUDIENCE, GRAFANA, PROMETHEUS)
