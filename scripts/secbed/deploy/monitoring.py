"""Prometheus's configuration and alerts, and Grafana's dashboards."""

from secbed.common import paths
from secbed.deploy.model import Host, Monitor
from secbed.run.engines.compose import dump

FOLDER = "config/monitoring"
INTERVAL = "5s"

_SHIPPED = paths.CONFIGS / "deploy"


def prometheus_command(host: Host, monitor: Monitor, store: str) -> list[str]:
    return [
        "prometheus",
        f"--config.file={host.places.etc}/monitoring/prometheus.yml",
        f"--web.listen-address={monitor.prometheus}",
        f"--storage.tsdb.path={store}",
        "--storage.tsdb.retention.size=1GB",
        "--log.level=warn",
    ]


def files(monitor: Monitor) -> dict[str, str]:
    targets = [{"targets": [target.address], "labels": target.labels} for target in monitor.targets]
    prometheus = {
        "global": {"scrape_interval": INTERVAL, "evaluation_interval": "15s"},
        "rule_files": ["alerts.yml"],
        "scrape_configs": [{"job_name": "secbed", "static_configs": targets}],
    }
    source = {"name": "Prometheus", "uid": "prometheus", "type": "prometheus", "access": "proxy"}
    own = {"url": f"http://{monitor.prometheus}", "isDefault": True, "jsonData": {"timeInterval": INTERVAL}}
    # The testbed's overview draws what only its nodes measure, so one of health takes its place.
    copied = {f"dashboards/{path.name}": path for path in sorted(paths.ROOT.glob("dashboards/*.json"))} | {
        "dashboards/overview.json": _SHIPPED / "overview.json",
        "grafana/dashboards/secbed.yml": paths.CONFIGS / "grafana/dashboards/secbed.yml",
        "alerts.yml": _SHIPPED / "alerts.yml",
    }
    found = {name: path.read_text("utf-8") for name, path in copied.items()} | {
        "prometheus.yml": dump(prometheus, inline=False),
        "grafana/datasources/prometheus.yml": dump(
            {"apiVersion": 1, "datasources": [source | own]}, inline=False
        ),
    }
    return {f"{FOLDER}/{name}": text for name, text in found.items()}
