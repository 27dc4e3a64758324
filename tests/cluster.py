"""A real Kubernetes cluster on this machine: a control plane and two nodes. It takes root.

    python tests/cluster.py DIR                            prints the kubeconfig's path, and stays until SIGTERM
    python tests/cluster.py DIR --load IMAGE               copies an image from Docker to the running nodes
    python tests/cluster.py DIR --account NAMESPACE/NAME   prints the path of a ServiceAccount's kubeconfig

Each machine is made of namespaces, and ends with the caller. There is no registry, DNS or kube-proxy.
"""

import argparse
import asyncio
import contextlib
import hashlib
import io
import json
import os
import platform
import shlex
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from machines import Machine, call, install

PACKAGES = ["kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd"]
NODES = ("node-1", "node-2")
# The API server owns the address of the Service `kubernetes`, so pods reach it without kube-proxy.
API = "10.96.0.1"
PAUSE = "localhost/pause:1"
# A kubelet sets these for the whole host, unless it reads these values. Each node is shown files that hold them.
SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}
CONTAINERD = f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE}"
# Lowering the score takes CAP_SYS_RESOURCE, which root may lack.
restrict_oom_score_adj = true
# Loading a profile would change the host.
disable_apparmor = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "/var/lib/net.d"}}
"""


def archive(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def pause_image(folder):
    """The image that holds a pod's namespaces, as `docker save` would write it."""
    source = """
        #include <signal.h>
        #include <unistd.h>
        int main(void) { signal(SIGCHLD, SIG_IGN); signal(SIGTERM, _exit); for (;;) pause(); }
    """
    call("cc", "-static", "-x", "c", "-o", folder / "pause", "-", input=source)
    layer = archive({"pause": (folder / "pause").read_bytes()})
    config = {
        "os": "linux",
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "config": {"Entrypoint": ["/pause"], "User": "65535:65535"},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [PAUSE], "Layers": ["layer.tar"]}]
    files = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    (folder / "pause.tar").write_bytes(archive(files | {"layer.tar": layer}))
    return folder / "pause.tar"


async def relay(listener):
    """Runs beside the API server, with a socket that listens on the host's loopback."""

    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()

    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            answers, requests = await asyncio.open_connection(API, 443)
            await asyncio.gather(copy(reader, requests), copy(answers, writer))

    await (await asyncio.start_server(serve, sock=listener)).serve_forever()


class Cluster:
    """`with Cluster(folder) as cluster:` gives a ready cluster. Logs stay in the folder."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.bin = install("kubernetes", *PACKAGES)
        self.kubeconfig = self.folder / "kubeconfig"
        # One self-signed certificate is the authority, every server and the administrator.
        self._certificate, self._key = self.folder / "cluster.crt", self.folder / "cluster.key"
        self._machines = {name: Machine(self.folder, name) for name in ("control", *NODES)}
        self._control = self._machines["control"]

    def environment(self, kubeconfig=None):
        """What a program needs to find `kubectl` and this cluster."""
        return {
            "KUBECONFIG": str(kubeconfig or self.kubeconfig),
            "KUBECACHEDIR": str(self.folder / "cache"),
            "PATH": f"{self.bin}:{os.environ['PATH']}",
        }

    def kubectl(self, *arguments, **options):
        return call("kubectl", *arguments, env=os.environ | self.environment(), **options)

    def on(self, machine, *command, **options):
        """Runs a command on `control` or on a node."""
        return self._machines[machine].run(*command, **options)

    def load(self, *images):
        """Copies images from Docker to both nodes. A pod must not ask to pull them, as `latest` does by default."""
        with tempfile.NamedTemporaryFile(dir=self.folder) as saved:
            subprocess.run(["docker", "save", *images], stdout=saved, check=True)
            self.load_archive(saved.name)

    def load_archive(self, saved):
        """From a file that `docker save` wrote."""
        for node in NODES:
            with Path(saved).open("rb") as content:
                self.on(node, "ctr", "--namespace=k8s.io", "images", "import", "-", stdin=content)

    def kubeconfig_for(self, namespace, account):
        """For a ServiceAccount that exists."""
        token = self.kubectl("create", "token", account, f"--namespace={namespace}", "--duration=24h")
        server = json.loads(self.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
        return self._write_kubeconfig(
            f"kubeconfig.{namespace}.{account}", server, {"token": token}, namespace
        )

    def stop(self, machine):
        """As if its power were cut."""
        self._machines[machine].stop()

    def __enter__(self):
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        assert not list(self.folder.glob("*.pid")), f"a cluster already runs in {self.folder}"
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for machine in reversed(self._machines):
            self.stop(machine)

    def _start(self):
        addresses = ["127.0.0.1", API, *(f"192.0.2.{number}" for number in range(1, len(NODES) + 1))]
        request = "req -x509 -newkey rsa:2048 -nodes -subj /O=system:masters/CN=admin"
        names = "subjectAltName=" + ",".join(f"IP:{address}" for address in addresses)
        call("openssl", *request.split(), "-addext", names, "-keyout", self._key, "-out", self._certificate)
        admin = {"client-certificate": str(self._certificate), "client-key": str(self._key)}
        inside = self._write_kubeconfig("kubeconfig.inside", f"https://{API}", admin)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._write_kubeconfig("kubeconfig", f"https://127.0.0.1:{listener.getsockname()[1]}", admin)
            self._start_control(listener)
        self._control.wait(lambda: self.kubectl("get", "--raw=/readyz"))
        flags = [f"--kubeconfig={inside}", "--leader-elect=false", "--secure-port=0"]
        self._control.serve("kube-scheduler", *flags)
        flags += [f"--root-ca-file={self._certificate}", "--flex-volume-plugin-dir=/run/volume-plugins"]
        self._control.serve("kube-controller-manager", *flags)
        for number, node in enumerate(NODES, 1):
            self._start_node(node, number, inside)
        self.load_archive(pause_image(self.folder))
        for node in NODES:
            self._machines[node].wait(lambda node=node: self._assert_schedulable(node))
        self._control.wait(
            lambda: self.kubectl("get", "serviceaccount/default", "configmap/kube-root-ca.crt")
        )

    def _assert_schedulable(self, name):
        node = json.loads(self.kubectl("get", "node", name, "--output=json"))
        ready = any(
            each["type"] == "Ready" and each["status"] == "True" for each in node["status"]["conditions"]
        )
        assert ready and not node["spec"].get("taints"), node

    def _start_control(self, listener):
        self._control.start(self.bin, pass_fds=[listener.fileno()])
        etcd = [
            "--data-dir=/run/etcd",
            "--logger=zap",
            "--heartbeat-interval=1000",
            "--election-timeout=5000",
        ]
        server = [
            "--etcd-servers=http://127.0.0.1:2379",
            "--advertise-address=192.0.2.254",
            "--secure-port=443",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--kubelet-preferred-address-types=InternalIP",
            "--service-account-issuer=https://kubernetes.default.svc",
            *(f"--{flag}={self._certificate}" for flag in ("tls-cert-file", "client-ca-file")),
            *(
                f"--kubelet-{flag}={self._certificate}"
                for flag in ("client-certificate", "certificate-authority")
            ),
            *(f"--{flag}={self._key}" for flag in ("tls-private-key-file", "kubelet-client-key")),
            *(f"--service-account-{flag}={self._key}" for flag in ("key-file", "signing-key-file")),
        ]
        self._control.order(
            "ip link add switch type bridge",
            "ip address add 192.0.2.254/24 dev switch",
            f"ip address add {API}/32 dev lo",
            "ip link set switch up",
        )
        self._control.serve(
            sys.executable, Path(__file__).resolve(), self.folder, f"--relay={listener.fileno()}"
        )
        self._control.serve("etcd", *etcd)
        self._control.serve("kube-apiserver", *server)

    def _start_node(self, node, number, kubeconfig):
        machine = self._machines[node]
        machine.start(self.bin)
        for step in (
            f"link add {node} type veth peer name eth0 netns {machine.pid}",
            f"link set {node} master switch up",
            f"route add 10.244.{number}.0/24 via 192.0.2.{number}",
        ):
            # Not `on`: the PID is the host's.
            call("nsenter", f"--target={self._control.pid}", "--net", "ip", *step.split())
        ipam = {"type": "host-local", "subnet": f"10.244.{number}.0/24"}
        bridge = {"type": "bridge", "bridge": "pods", "isDefaultGateway": True, "ipam": ipam}
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}
        files = {
            "containerd.toml": CONTAINERD,
            "kubelet.json": json.dumps(self._kubelet_config()),
            "net.d/pods.conflist": json.dumps(network),
        }
        others = [other for other in range(1, len(NODES) + 1) if other != number]
        flags = [
            f"--kubeconfig={kubeconfig}",
            "--config=/var/lib/kubelet.json",
            f"--node-ip=192.0.2.{number}",
        ]
        machine.order(
            f"ip address add 192.0.2.{number}/24 dev eth0",
            "ip link set eth0 up",
            "ip route add default via 192.0.2.254",
            *(f"ip route add 10.244.{other}.0/24 via 192.0.2.{other}" for other in others),
            "mkdir /var/lib/net.d",
            *(f"echo {shlex.quote(text)} >/var/lib/{file}" for file, text in files.items()),
            *(
                f"echo {value} >/run/{Path(key).name}; mount --bind /run/{Path(key).name} /proc/sys/{key}"
                for key, value in SYSCTLS.items()
            ),
            # A user namespace may mount a /proc only while one is in full view.
            "mount --mkdir -t proc proc /run/proc",
            "mount --make-rshared /",
        )
        machine.serve("containerd", "--config=/var/lib/containerd.toml")
        machine.wait(lambda: machine.run("ctr", "version"))
        machine.serve("kubelet", *flags)

    def _kubelet_config(self):
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(self._certificate)}},
            "tlsCertFile": str(self._certificate),
            "tlsPrivateKeyFile": str(self._key),
            # It stops, rather than change a sysctl that SYSCTLS lacks.
            "protectKernelDefaults": True,
            "failSwapOn": False,
            "oomScoreAdj": 0,
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            "volumePluginDir": "/var/lib/volume-plugins",
            # A removed image could not be pulled again.
            "evictionHard": {"memory.available": "100Mi"},
            "imageGCHighThresholdPercent": 100,
        }

    def _write_kubeconfig(self, name, server, user, namespace="default"):
        cluster = {"server": server, "certificate-authority": str(self._certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [
                {"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}
            ],
            "current-context": "test",
        }
        (self.folder / name).touch(mode=0o600)
        (self.folder / name).write_text(json.dumps(config))
        return self.folder / name


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--load", nargs="+", metavar="IMAGE")
    parser.add_argument("--account", metavar="NAMESPACE/NAME")
    parser.add_argument("--relay", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.relay is not None:
        asyncio.run(relay(socket.socket(fileno=options.relay)))
    elif options.load:
        Cluster(options.folder).load(*options.load)
    elif options.account:
        print(Cluster(options.folder).kubeconfig_for(*options.account.split("/")))
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt), Cluster(options.folder) as cluster:
            print(cluster.kubeconfig, flush=True)
            signal.pause()


if __name__ == "__main__":
    main()
