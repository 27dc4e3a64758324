"""A plan as a Compose file that both `docker compose` 2+ and `docker-compose` 1.29 accept."""

import io
import os
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from secbed.common import paths
from secbed.plan.commands import FOLDERS, PROJECT
from secbed.plan.model import Node, Plan
from secbed.run import layout
from secbed.run.engines import dockerfile, images, layered, published, staging
from secbed.run.layout import AUDIENCE, GRAFANA, PAGE, PROMETHEUS, SITES, Site

GRAFANA_IMAGE = "grafana/grafana:12.3.3"
GRAFANA_FOLDERS = {"configs/grafana": "/etc/grafana/provisioning", "dashboards": "/etc/grafana/dashboards"}

Project = dict[str, Any]

GRAFANA_SETTINGS = {
    "GF_AUTH_ANONYMOUS_ENABLED": "true",
    "GF_AUTH_ANONYMOUS_ORG_ROLE": "Viewer",
    "GF_AUTH_DISABLE_LOGIN_FORM": "true",
    # Hiding the form leaves the default admin account usable.
    "GF_AUTH_BASIC_ENABLED": "false",
    # Against DNS rebinding: a request for any other name is sent to this one.
    "GF_SERVER_DOMAIN": layout.LOOPBACK,
    "GF_SERVER_ENFORCE_DOMAIN": "true",
    "GF_SERVER_ROOT_URL": f"http://{GRAFANA.compose_address()}/",
    "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": "/etc/grafana/dashboards/overview.json",
    "GF_DASHBOARDS_MIN_REFRESH_INTERVAL": "1s",
    "GF_PLUGINS_PREINSTALL_DISABLED": "true",
    "GF_ANALYTICS_REPORTING_ENABLED": "false",
    "GF_ANALYTICS_CHECK_FOR_UPDATES": "false",
    "GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES": "false",
    "GF_NEWS_NEWS_FEED_ENABLED": "false",
    "GF_USERS_DEFAULT_THEME": "light",
    "GF_LOG_LEVEL": "warn",
}


def standalone(plan: Plan, scenario: Path, settings: Sequence[str], folder: Path | None) -> str:
    """A file that builds its own images, or in a published release pulls them. Its paths are relative to `folder`, or else absolute."""

    def place(path: Path) -> str:
        relative = os.path.relpath(path, folder) if folder else str(path.resolve())
        return _literal(relative if relative.startswith((".", "/")) else f"./{relative}")

    inside = f"/scenario/{_literal(scenario.stem)}.yml"
    built = project(plan, [inside, *(_literal(f"--set={setting}") for setting in settings)], SITES)
    built["services"]["grafana"]["volumes"] = [
        _bind(place(paths.ROOT / here), there) for here, there in GRAFANA_FOLDERS.items()
    ]
    conductor = built["services"]["conductor"]
    conductor["volumes"].append(_bind(place(scenario), inside))
    if (scenario.parent / "roles").is_dir():
        conductor["volumes"].append(_bind(place(scenario.parent / "roles"), "/scenario/roles"))
    # The conductor compiles the scenario again, and looks for the files that `{here}` names.
    for name in sorted({name for node in plan.nodes.values() for name in node.files}):
        if name.partition("/")[0] != "roles":
            there = _literal(posixpath.normpath(f"/scenario/{name}"))
            conductor["volumes"].append(_bind(place(Path(plan.folder, name)), there))
    for name, node in plan.nodes.items():
        if node.files:
            built["services"][name]["volumes"] += [
                _bind(place(Path(plan.folder, path)), _literal(posixpath.normpath(f"{PROJECT}/{path}")))
                for path in staging.mounts(plan, name)
            ]
    # Lets the conductor read a scenario file that only its owner on the host may read.
    conductor["cap_add"] = ["DAC_OVERRIDE"]
    where = ", ".join(
        f"{site.title} http://127.0.0.1:{site.compose_port()}/" for site in SITES if site != AUDIENCE
    )
    conductor["environment"]["SECBED_WHERE"] = where
    builders: dict[str, str] = {}  # the service that builds each target
    compiler = None
    for name, service in built["services"].items():
        if name == "grafana":
            continue
        target = service["image"]
        if name in plan.nodes and plan.nodes[name].own_image:
            service |= {"pull_policy": "never"}
            continue
        if image := published.name(target):
            service["image"] = image
            continue
        service |= {"image": images.tag(target), "pull_policy": "never"}
        # Only one service builds each image, since two builds of one tag at the same time collide.
        if builders.setdefault(target, name) == name:
            service["build"] = {
                "context": place(paths.ROOT),
                "dockerfile": "images/Dockerfile",
                "target": target,
                "network": "${SECBED_BUILD_NETWORK:-default}",
            }
            # Without buildx, Compose starts all builds that do not depend on each other, and each would
            # compile the daemons for itself. After the first, the others find them in the cache.
            if "${RUST}" in dockerfile.cut(target) and (compiler := compiler or name) != name:
                service["depends_on"] = [compiler]
        else:
            service["depends_on"] = [builders[target]]
    return f"# Compiled from a scenario by `secbed compose`. Edit the scenario, not this file.\n{dump(built)}"


def managed(
    plan: Plan, ids: Mapping[str, str], arguments: list[str], sites: Sequence[Site], may_hold: bool = False
) -> str:
    """A file for the `docker` engine, which has built the images and copies files in."""
    built = project(plan, arguments, sites)
    # Docker grants this by default, and Podman does not.
    for name in plan.nodes:
        built["services"][name]["cap_add"].append("NET_RAW")
    for service in built["services"].values():
        service["image"] = ids.get(service["image"], service["image"])
        if may_hold:
            service["labels"] = service["labels"] | {layout.HOLD_LABEL: "true"}
    return dump(built)


def project(plan: Plan, arguments: list[str], sites: Sequence[Site]) -> Project:
    """Each of our services names its Dockerfile target as its image."""
    services: dict[str, dict[str, Any]] = {
        "conductor": {
            "image": "conductor",
            "command": arguments,
            "volumes": [f"token:{layout.TOKEN_FOLDER}"],
            # Otherwise the name of a node that has not started yet would be sent to the host's DNS server.
            "dns": "127.0.0.1",
        }
    }
    volumes = ["token"]
    if PROMETHEUS in sites:
        volumes.append("watch")
        services["conductor"]["volumes"].append(f"watch:{layout.WATCH_FOLDER}")
        services["prometheus"] = {
            "image": "prometheus",
            "command": layout.prometheus_flags(plan.soak.duration),
            "volumes": [f"watch:{layout.WATCH_FOLDER}:ro"],
        }
    if GRAFANA in sites:
        services["conductor"]["environment"] = {"SECBED_GRAFANA": GRAFANA.compose_port()}
        services["grafana"] = {"image": GRAFANA_IMAGE, "environment": GRAFANA_SETTINGS}
    for service in services.values():
        service |= {"networks": ["control"], "cap_drop": ["ALL"]}
    for site in sites:
        services[site.service].setdefault("ports", []).append(f"{site.compose_address()}:{site.port}")
    for name, node in plan.nodes.items():
        services[name] = _node(name, node) | {"sysctls": layout.node_sysctls(plan)}
        if node.keeps_sweep_folder:
            volumes.append(f"sweep-{name}")
            services[name]["volumes"].append(f"sweep-{name}:{FOLDERS['sweep']}")
    labelled = {"labels": {layout.SCENARIO_LABEL: _literal(plan.scenario)}}
    # Logs are capped, since `up` may run for months.
    lasting: dict[str, Any] = {
        "logging": {"driver": "json-file", "options": {"max-size": f"{layout.LOG_BYTES // 10**6}m"}}
    }
    if PAGE in sites and not plan.soak.duration:
        lasting["restart"] = "unless-stopped"
    lab = {"internal": True, "driver_opts": {"com.docker.network.driver.mtu": str(plan.mtu)}}
    return {
        "services": {name: service | labelled | lasting for name, service in services.items()},
        "networks": {"lab": lab | labelled, "control": labelled},
        "volumes": dict.fromkeys(volumes, labelled),
    }


def _node(name: str, node: Node) -> dict[str, Any]:
    caps = {
        "cpus": node.cpus,
        "mem_limit": node.memory,
        "memswap_limit": node.memory,
        "cpuset": None if node.pin is None else str(node.pin),
    }
    return {
        "image": layered.tag(node.own_image) if node.own_image else node.image,
        "hostname": name,
        "entrypoint": [
            layered.NODE if node.own_image else "secbed-node",
            f"--listen=0.0.0.0:{layout.NODE_PORT}",
            f"--token-file={layout.TOKEN_FOLDER}/token",
        ],
        "networks": ["lab", "control"],
        "cap_add": ["NET_ADMIN"],
        "devices": ["/dev/net/tun"],
        "volumes": [f"token:{layout.TOKEN_FOLDER}:ro"],
    } | {key: value for key, value in caps.items() if value is not None}


def _bind(source: str, target: str) -> dict[str, Any]:
    return {"type": "bind", "source": source, "target": target, "read_only": True}


def _literal(text: str) -> str:
    return text.replace("$", "$$")


def dump(built: Project, inline: bool = True) -> str:
    """As YAML 1.1, which quotes a node called `no` for docker-compose 1.29."""
    yaml = YAML(typ="safe", pure=True)
    yaml.version = (1, 1)
    yaml.width = 200
    yaml.default_flow_style = None if inline else False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    text = io.StringIO()
    yaml.dump(built, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---\n")
