"""The names, ports and folders that engines and the conductor agree on."""

import hashlib
import os
from dataclasses import dataclass

from secbed.errors import BadInput

SCENARIO_LABEL = "secbed.scenario"
NODE_PORT = 7000
NODE_FOLDER = "/run/secbed"
TOKEN_FOLDER = "/var/lib/secbed/token"
WATCH_FOLDER = "/etc/prometheus/watch"

# A delay line forwards packets that are from or for the node itself.
NODE_SYSCTLS = {
    "net.ipv4.ip_forward": "1",
    "net.ipv4.ip_early_demux": "0",
    "net.ipv4.conf.all.accept_local": "1",
    "net.ipv4.conf.all.rp_filter": "0",
    "net.ipv4.conf.default.rp_filter": "0",
}


def token_digest(token: str) -> str:
    """All that a node knows of a token, since a user's image may run as root."""
    return hashlib.sha256(token.encode()).hexdigest()


@dataclass(frozen=True)
class Site:
    """A page that `up` publishes on 127.0.0.1."""

    service: str
    title: str
    port: int
    variable: str

    def host_port(self) -> int:
        text = os.environ.get(self.variable) or str(self.port)
        if not text.isdecimal() or int(text) > 65535:
            raise BadInput(f"{self.variable}={text} is not a port number")
        return int(text)


PAGE = Site("conductor", "Console", 8080, "SECBED_PAGE_PORT")
PROMETHEUS = Site("prometheus", "Prometheus", 9090, "SECBED_PROMETHEUS_PORT")
GRAFANA = Site("grafana", "Grafana", 3000, "SECBED_GRAFANA_PORT")
