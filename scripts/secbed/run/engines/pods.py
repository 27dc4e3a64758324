"""The Kubernetes objects of a run, and what their status means."""

from pathlib import Path
from typing import Any

from secbed.run.layout import ALIVE_FILE, SCENARIO_LABEL, pod_name

FOLDER = Path("/var/lib/secbed")
# With no word from the command for this long, a pod ends by itself.
IDLE_MINUTES = 15
# To make namespaces, links and the TUN device; to capture; and to run programs as another user with fewer rights.
CAPABILITIES = [
    *("SYS_ADMIN", "NET_ADMIN", "MKNOD", "NET_RAW"),
    *("SETUID", "SETGID", "SETPCAP", "CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SYS_PTRACE"),
]
# Why a container waits, where waiting will not help.
HOPELESS = (
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "CreateContainerError",
)


def namespace(name: str, scenario: str) -> list[dict[str, Any]]:
    """Its policy admits no traffic from or to other namespaces, since VXLAN has no authentication."""
    labels = {SCENARIO_LABEL: scenario, "pod-security.kubernetes.io/enforce": "privileged"}
    own: list[dict[str, Any]] = [{"podSelector": {}}]
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}},
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": "own-pods-only"},
            "spec": {"podSelector": {}, "ingress": [{"from": own}], "egress": [{"to": own}]},
        },
    ]


def pod(block: int, image: str, nodes: int, memory: float, extra: dict[str, Any]) -> dict[str, Any]:
    """`extra` has the user's keys of the pod's spec, and `resources` for its container."""
    requests = {"cpu": f"{100 + 2 * nodes}m", "memory": str(round(memory))}
    wait = f'touch {ALIVE_FILE}; while [ "$(find {ALIVE_FILE} -mmin -{IDLE_MINUTES})" ]; do sleep 10; done'
    container = {
        "name": "block",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["sh", "-c", wait],
        "resources": extra.get("resources", {"requests": requests}),
        "volumeMounts": [{"name": "nodes", "mountPath": str(FOLDER)}],
        "securityContext": {
            "runAsUser": 0,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"], "add": CAPABILITIES},
            "seccompProfile": {"type": "RuntimeDefault"},
            # The runtime's own profile forbids mounts.
            "appArmorProfile": {"type": "Unconfined"},
        },
    }
    labels = {"app.kubernetes.io/name": "secbed"}
    apart = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": labels},
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": "nodes", "emptyDir": {}}],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "dnsPolicy": "Default",
        "topologySpreadConstraints": [apart],
    }
    spec |= {key: value for key, value in extra.items() if key != "resources"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": pod_name(block), "labels": labels},
        "spec": spec,
    }


def trouble(found: dict[str, Any] | None) -> str | None:
    """Why a pod is not running, as a reason and Kubernetes's own message."""
    if not found or found["metadata"].get("deletionTimestamp"):
        return "Deleted"
    status = found["status"]
    states = [state for each in status.get("containerStatuses", []) for state in each["state"].values()]
    unmet = [each for each in status.get("conditions", []) if each["status"] != "True"]
    if status["phase"] == "Running" and not any(each["type"] == "Ready" for each in unmet):
        return None
    cause = next((each for each in (status, *states, *unmet) if each.get("reason")), None)
    if not cause:
        return "NotReady" if status["phase"] == "Running" else str(status["phase"])
    return ": ".join(filter(None, [cause["reason"], cause.get("message")]))
