"""A real Kubernetes cluster on this machine: a control plane and two nodes. It takes root.

    python tests/cluster.py DIR                            prints the kubeconfig's path, and stays until SIGTERM
    python tests/cluster.py DIR --load IMAGE               copies an image from Docker to the running nodes
    python tests/cluster.py DIR --account NAMESPACE/NAME   prints the path of a ServiceAccount's kubeconfig

Each machine has its own network, mount, PID and cgroup namespaces. Its first process reads a pipe from the
caller, so the kernel ends the machine however the caller ends. There is no registry, DNS or kube-proxy.
"""

import argparse
import asyncio
import contextlib
import fcntl
import hashlib
import io
import json
import os
import platform
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

PREFIX = Path(__file__).resolve().parents[1] / ".venv" / "kubernetes"
PACKAGES = ["kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd"]
NODES = ("node-1", "node-2")
# The API server owns the address of the Service `kubernetes`, so pods reach it without kube-proxy.
API = "10.96.0.1"
PAUSE = "localhost/pause:1"
PATIENCE = 300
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


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{shlex.join(done.args)}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def install():
    """Gives the folder that has `kubectl` and the rest."""
    PREFIX.parent.mkdir(exist_ok=True)
    with PREFIX.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (PREFIX / "installed").exists():
            call("micromamba", "create", "--yes", "--prefix", PREFIX, "--channel", "conda-forge", *PACKAGES)
            (PREFIX / "installed").touch()
    return PREFIX / "bin"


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


def hierarchies():
    """The host's cgroup hierarchies: mount point, type, options, and the cgroup to put a node in."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    for line in Path("/proc/mounts").read_text().splitlines():
        _, point, kind, options, *_ = line.split()
        if kind == "cgroup2" and point.startswith("/sys/fs/cgroup"):
            # In version 2, a cgroup with processes gives its children no controllers.
            yield point, kind, "rw", Path(point)
        elif kind == "cgroup":
            [names] = (names for names in own if set(names.split(",")) <= set(options.split(",")))
            yield point, kind, names, Path(point + own[names])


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
        self.bin = install()
        self.kubeconfig = self.folder / "kubeconfig"
        # One self-signed certificate is the authority, every server and the administrator.
        self._certificate, self._key = self.folder / "cluster.crt", self.folder / "cluster.key"
        self._machines = {}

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
        return call(*self._enter(machine), *command, **options)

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
        self._machines.pop(machine).communicate(timeout=PATIENCE)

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
        for machine in reversed(list(self._machines)):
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
        self._wait("control", lambda: self.kubectl("get", "--raw=/readyz"))
        flags = [f"--kubeconfig={inside}", "--leader-elect=false", "--secure-port=0"]
        self._order("control", self._daemon("kube-scheduler", *flags))
        flags += [f"--root-ca-file={self._certificate}", "--flex-volume-plugin-dir=/run/volume-plugins"]
        self._order("control", self._daemon("kube-controller-manager", *flags))
        for number, node in enumerate(NODES, 1):
            self._start_node(node, number, inside)
        self.load_archive(pause_image(self.folder))
        for node in NODES:
            self._wait(node, lambda node=node: self._assert_schedulable(node))
        self._wait(
            "control", lambda: self.kubectl("get", "serviceaccount/default", "configmap/kube-root-ca.crt")
        )

    def _assert_schedulable(self, name):
        node = json.loads(self.kubectl("get", "node", name, "--output=json"))
        ready = any(
            each["type"] == "Ready" and each["status"] == "True" for each in node["status"]["conditions"]
        )
        assert ready and not node["spec"].get("taints"), node

    def _start_control(self, listener):
        self._boot("control", pass_fds=[listener.fileno()])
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
        self._order(
            "control",
            "ip link add switch type bridge",
            "ip address add 192.0.2.254/24 dev switch",
            f"ip address add {API}/32 dev lo",
            "ip link set switch up",
            self._daemon(
                sys.executable, Path(__file__).resolve(), self.folder, f"--relay={listener.fileno()}"
            ),
            self._daemon("etcd", *etcd),
            self._daemon("kube-apiserver", *server),
        )

    def _start_node(self, node, number, kubeconfig):
        mounts, name = list(hierarchies()), f"secbed-{node}-{secrets.token_hex(4)}"
        pid = self._boot(node, cgroups=[parent / name for *_, parent in mounts])
        for step in (
            f"link add {node} type veth peer name eth0 netns {pid}",
            f"link set {node} master switch up",
            f"route add 10.244.{number}.0/24 via 192.0.2.{number}",
        ):
            # Not `on`: the PID is the host's.
            call("nsenter", f"--target={self._pid('control')}", "--net", "ip", *step.split())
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
        self._order(
            node,
            f"ip address add 192.0.2.{number}/24 dev eth0",
            "ip link set eth0 up",
            "ip route add default via 192.0.2.254",
            *(f"ip route add 10.244.{other}.0/24 via 192.0.2.{other}" for other in others),
            "mount -t sysfs sysfs /sys",
            "mount -t tmpfs tmpfs /sys/fs/cgroup",
            *(f"mount --mkdir -t {kind} -o {options} {kind} {point}" for point, kind, options, _ in mounts),
            # In version 2, again, the root of the node's cgroups must have no process.
            "if [ -e /sys/fs/cgroup/cgroup.procs ]; then",
            "mkdir /sys/fs/cgroup/init; echo 1 >/sys/fs/cgroup/init/cgroup.procs",
            "fi",
            # Images are in memory, since unpacking and deleting them takes minutes on a slow disk.
            "mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /var/log; mkdir /var/lib/net.d",
            *(f"echo {shlex.quote(text)} >/var/lib/{file}" for file, text in files.items()),
            *(
                f"echo {value} >/run/{Path(key).name}; mount --bind /run/{Path(key).name} /proc/sys/{key}"
                for key, value in SYSCTLS.items()
            ),
            # A user namespace may mount a /proc only while one is in full view.
            "mount --mkdir -t proc proc /run/proc",
            "mount --make-rshared /",
            self._daemon("containerd", "--config=/var/lib/containerd.toml"),
        )
        self._wait(node, lambda: self.on(node, "ctr", "version"))
        self._order(node, self._daemon("kubelet", *flags))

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

    def _boot(self, machine, cgroups=(), **options):
        """Starts a shell in new namespaces, which obeys `_order`. A shell outside them tidies up after it."""
        script = """
            name=$1; shift
            trap '' HUP INT TERM PIPE
            for group; do
                mkdir "$group"
                for file in cpuset.cpus cpuset.mems; do
                    [ ! -e "$group/$file" ] || cat "$group/../$file" >"$group/$file"
                done
            done
            (
                for group; do echo 0 >"$group/cgroup.procs" || exit; done
                exec env --default-signal unshare --net --mount --uts --ipc --cgroup --pid --kill-child --mount-proc bash -es
            ) <&0 &
            echo $! >"$name.pid"
            wait
            for group; do find "$group" -depth -type d -delete; done
            rm "$name.pid"
        """
        with (self.folder / f"{machine}.log").open("w") as log:
            self._machines[machine] = subprocess.Popen(
                ["bash", "-c", script, "machine", machine, *cgroups],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=self.folder,
                env={"PATH": f"{self.bin}:{os.environ['PATH']}:/usr/sbin:/sbin", "MACHINE": machine},
                start_new_session=True,
                **options,
            )
        self._order(machine, f"hostname {machine}", "mount -t tmpfs tmpfs /run", "ip link set lo up")
        return self._wait(machine, lambda: self._pid(machine))

    def _order(self, machine, *lines):
        shell = self._machines[machine]
        print(*lines, "echo done", sep="\n", file=shell.stdin, flush=True)
        assert shell.stdout.readline() == "done\n", (self.folder / f"{machine}.log").read_text()

    def _daemon(self, program, *arguments):
        """The line that starts one. If it ends, its last words go to the machine's log."""
        command = shlex.join(map(str, [program, *arguments]))
        log = f"$MACHINE.{Path(program).name}.log"
        return f"({command} >{log} 2>&1 || tail {log}; echo {log} ended) </dev/null >&2 &"

    def _wait(self, machine, attempt):
        deadline = time.monotonic() + PATIENCE
        while True:
            log = (self.folder / f"{machine}.log").read_text()
            assert ".log ended" not in log, log
            try:
                return attempt()
            except (AssertionError, FileNotFoundError, ValueError):
                if time.monotonic() > deadline:
                    raise
            time.sleep(1)

    def _pid(self, machine):
        """Of `unshare`, which is in every namespace of the machine but that of PIDs."""
        return int((self.folder / f"{machine}.pid").read_text())

    def _enter(self, machine):
        pid = self._pid(machine)
        return [
            "nsenter",
            f"--target={pid}",
            "--net",
            "--mount",
            "--uts",
            f"--pid=/proc/{pid}/ns/pid_for_children",
        ]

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
