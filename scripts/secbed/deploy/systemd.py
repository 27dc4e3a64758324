"""A host's systemd units: a target, and a service without privileges for each program."""

import hashlib
import re

from secbed.deploy import monitoring
from secbed.deploy.model import Daemon, Host
from secbed.deploy.templating import render

FOLDER = "systemd"
LONGEST_USER = 31


def stem(host: Host) -> str:
    return f"secbed-{host.places.instance}"


def user(host: Host) -> str:
    name = stem(host)
    if len(name) <= LONGEST_USER and name.islower():
        return name
    return f"{name.lower()[: LONGEST_USER - 7]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def units(host: Host) -> dict[str, str]:
    found: dict[str, str] = {}
    for daemon in host.daemons:
        found[f"{stem(host)}.{daemon.name}.service"] = _service(host, daemon, [*found][-1:], is_monitor=False)
    if host.monitor:
        store = f"/var/lib/secbed-metrics/{host.places.instance}"
        argv = monitoring.prometheus_command(host, host.monitor, store)
        prometheus = Daemon("Prometheus", argv)
        found[f"{stem(host)}.secbed.prometheus.service"] = _service(host, prometheus, [], is_monitor=True)
    return found | {f"{stem(host)}.target": render("target.j2", host=host, services=list(found))}


def quoted(text: str) -> str:
    """One word of a setting that has specifiers. A `:` before a command keeps `$` literal."""
    text = re.sub(r'[\\"]', r"\\\g<0>", text).replace("%", "%%")
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\x{ord(found[0]):02x}", text) + '"'


def _service(host: Host, daemon: Daemon, after: list[str], is_monitor: bool) -> str:
    return render(
        "service.j2",
        host=host,
        daemon=daemon,
        after=after,
        is_monitor=is_monitor,
        stem=stem(host),
        user=user(host),
        quoted=quoted,
    )
