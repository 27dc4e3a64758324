"""A host's Compose file. Containers share the host's network, so they bind and see the real addresses."""

from typing import Any

from secbed.deploy import monitoring
from secbed.deploy.model import Daemon, Host, Monitor
from secbed.run import layout
from secbed.run.engines import binaries, compose, images, published

FILE = "docker-compose.yml"
TARGET = "deploy"  # of images/Dockerfile
OWN_IMAGE_FOLDER = "image"

Service = dict[str, Any]

_LOCKED: Service = {
    "network_mode": "host",
    "read_only": True,
    "tmpfs": ["/tmp"],
    "cap_drop": ["ALL"],
    "security_opt": ["no-new-privileges:true"],
    "ulimits": {"core": 0},
    "logging": {"driver": "json-file", "options": {"max-size": f"{layout.LOG_BYTES // 10**6}m"}},
}


def image(target: str) -> str:
    return published.name(target) or images.tag(target)


def volumes(host: Host) -> dict[str, str]:
    return {name: f"secbed-{host.places.instance}.{name}" for name in ("state", "run")}


def tasks_image(host: Host) -> Service:
    """A role's own image has none of our programs, so it serves the script only if that needs none."""
    return _image(host, any(argv[0].startswith(binaries.PREFIX) for argv in host.argvs))


def needed_images(host: Host) -> list[str]:
    """Those that Compose does not build."""
    wanted = [
        it for it in _services(host).values() if "build" not in it and it.get("profiles") != ["grafana"]
    ]
    return sorted({service["image"] for service in wanted})


def text(host: Host) -> str:
    # External volumes outlast `down --volumes`, which would otherwise destroy the keys.
    kept: dict[str, Any] = {key: {"name": name, "external": True} for key, name in volumes(host).items()}
    project = {"services": _services(host), "volumes": kept | ({"metrics": {}} if host.monitor else {})}
    user = "${SECBED_USER:?run ./node keys first}"
    project = _literal(project)
    for service in project["services"].values():
        if "working_dir" in service:
            service["user"] = user
    return f"# Written by `secbed deploy`. README.md says how to start it.\n{compose.dump(project, inline=False)}"


def _services(host: Host) -> dict[str, Service]:
    services: dict[str, Service] = {}
    for daemon in host.daemons:
        services[daemon.name] = _daemon(host, daemon) | ({"depends_on": [*services][-1:]} if services else {})
    services["secbed.tasks"] = _of_node(host, files=True, writes=True) | tasks_image(host)
    services["secbed.tasks"] |= {"entrypoint": ["sh", f"{host.places.etc}/tasks"], "profiles": ["tasks"]}
    return services | (_monitoring(host, host.monitor) if host.monitor else {})


def _image(host: Host, is_ours: bool) -> Service:
    if is_ours or not host.own_image:
        return _ours(TARGET)
    if host.own_image.startswith("/"):
        return {"image": f"secbed-{host.places.instance.lower()}-own", "build": f"./{OWN_IMAGE_FOLDER}"}
    return {"image": host.own_image}


def _ours(target: str) -> Service:
    # An unpublished name must not be looked up on Docker Hub, where anyone could take it.
    return {"image": image(target)} | ({} if published.name(target) else {"pull_policy": "never"})


def _of_node(host: Host, files: bool, writes: bool) -> Service:
    places = host.places
    mounts: list[Any] = [f"state:{places.state}", f"run:{places.run}", _bind("./config", places.etc)]
    if files:
        mounts.append(_bind(places.own_files or "./files", places.files) | {"read_only": not writes})
    return _LOCKED | {"init": True, "working_dir": places.state, "volumes": mounts}


def _daemon(host: Host, daemon: Daemon) -> Service:
    service = _image(host, daemon.argv[0].startswith(binaries.PREFIX)) | {
        "entrypoint": daemon.argv,
        "environment": daemon.env,
        "restart": "on-failure" if daemon.may_finish else "unless-stopped",
    }
    if daemon.health:
        service["healthcheck"] = {"test": ["CMD", *daemon.health], "interval": "15s", "start_period": "30s"}
    return service | _of_node(host, daemon.reads_files, daemon.writes_files)


def _monitoring(host: Host, monitor: Monitor) -> dict[str, Service]:
    lasting = _LOCKED | {"restart": "unless-stopped"}
    prometheus = _ours("prometheus") | {
        "entrypoint": monitoring.prometheus_command(host, monitor, "/prometheus"),
        "volumes": [_bind("./config", host.places.etc), "metrics:/prometheus"],
    }
    own = {
        "GF_SERVER_HTTP_ADDR": layout.LOOPBACK,
        "GF_SERVER_HTTP_PORT": str(monitor.grafana),
        "GF_SERVER_ROOT_URL": f"http://{layout.LOOPBACK}:{monitor.grafana}/",
    }
    grafana = {
        "image": compose.GRAFANA_IMAGE,
        "profiles": ["grafana"],
        "environment": compose.GRAFANA_SETTINGS | own,
        "volumes": [
            _bind("./config/monitoring/grafana", "/etc/grafana/provisioning"),
            _bind("./config/monitoring/dashboards", "/etc/grafana/dashboards"),
        ],
    }
    # Grafana writes its database and its plugins' files below /var/lib.
    return {
        "secbed.prometheus": prometheus | lasting,
        "secbed.grafana": grafana | lasting | {"read_only": False},
    }


def _bind(source: str, target: str) -> dict[str, Any]:
    return {"type": "bind", "source": source, "target": target, "read_only": True}


def _literal(value: Any) -> Any:
    """Compose would put a variable's value in place of `$NAME`."""
    match value:
        case str():
            return value.replace("$", "$$")
        case list():
            return [_literal(item) for item in value]
        case dict():
            return {key: _literal(item) for key, item in value.items()}
    return value
