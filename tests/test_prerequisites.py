"""What is missing is named at once, before any build. A script stands in for Docker's client."""

import json
import platform
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from helpers import ROOT
from secbed.common.errors import EnvironmentFailure
from secbed.plan.compiler import Experiment
from secbed.run.engines import (
    base_images,
    binaries,
    choice,
    docker,
    dockerd,
    images,
    podman,
    prerequisites,
    published,
    tools,
)
from secbed.run.runner import Method, Runner

pytestmark = pytest.mark.quick

PULL_ERROR = "toomanyrequests: rate limit"


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A host with no programs but a Docker that has no Compose, no images and no registry."""
    info = {"OSType": "linux", "KernelVersion": "5.0-far", "Architecture": "riscv64", "NCPU": 96}
    info |= {"DockerRootDir": str(tmp_path), "Name": platform.node()}
    script(
        tmp_path / "docker",
        f"""case $1 in
        version) ;;
        info) echo '{json.dumps(info)}' ;;
        run) echo 'model name : Far CPU' ;;
        pull) echo '{PULL_ERROR}' >&2; exit 1 ;;
        *) exit 1 ;;
        esac""",
    )
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(tools, "SYSTEM_PATH", str(tmp_path))
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "ubuntu", "ID_LIKE": "debian"})
    monkeypatch.delenv(binaries.VARIABLE, raising=False)
    # Past their caches, which other tests share.
    monkeypatch.setattr(dockerd, "client", dockerd.client.__wrapped__)
    monkeypatch.setattr(dockerd, "compose_command", dockerd.compose_command.__wrapped__)
    monkeypatch.setattr(base_images, "_pull_once", base_images._pull_once.__wrapped__)
    return tmp_path


def set_free_disk(monkeypatch, free):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))


def test_all_that_docker_lacks_is_named_at_once(bare, monkeypatch):
    set_free_disk(monkeypatch, 1e9)
    script(bare / "docker-compose", "exit 1")  # as 1.29 does under Python 3.12
    with pytest.raises(EnvironmentFailure) as raised:
        docker.Docker("slow-link", lambda _: None).prepare(
            [Experiment("slow-link").default_plan()], watched=False
        )
    for words in [
        "install docker-compose-v2",
        PULL_ERROR,
        "install mmdebstrap",
        "rustup",
        "free some disk space",
    ]:
        assert words in str(raised.value)


def test_a_host_that_has_it_all_passes_with_a_warning_of_a_tight_disk(bare, monkeypatch):
    set_free_disk(monkeypatch, 6e9)
    for program in ("docker-compose", "mmdebstrap", "rustc"):
        script(bare / program, "")
    notices = []
    prerequisites.check_docker(["probe"], notices.append)
    assert "a first build takes up to" in notices[-1].text


def test_all_that_the_local_engine_lacks_is_named_at_once(bare, monkeypatch):
    set_free_disk(monkeypatch, 1e9)
    monkeypatch.setenv("CARGO_TARGET_DIR", str(bare / "target"))
    script(bare / "dpkg-query", "exit 1")
    with pytest.raises(EnvironmentFailure) as raised:
        prerequisites.check_local(True, lambda _: None)
    for words in ["iproute2", "nftables", "prometheus", "rustup", "cmake", "free some disk space"]:
        assert words in str(raised.value)


@pytest.mark.parametrize(
    ("system", "has_docker_ce", "package"),
    [
        ("debian", False, "docker-compose"),
        ("ubuntu", False, "docker-compose-v2"),
        ("ubuntu", True, "docker-compose-plugin"),
    ],
)
def test_compose_is_advised_by_its_name_on_this_system(bare, monkeypatch, system, has_docker_ce, package):
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": system})
    script(bare / "dpkg-query", "echo installed" if has_docker_ce else "exit 1")
    assert tools.remedy("Compose").endswith(f" {package}")


@pytest.fixture
def bare_podman(bare, monkeypatch):
    """A rootless Podman with none of its helpers, and no Docker. Gives a way to choose its version."""
    (bare / "docker").unlink()
    monkeypatch.setattr(podman, "PLUGIN_FOLDERS", str(bare))
    monkeypatch.setenv("PODMAN_IGNORE_CGROUPSV1_WARNING", "1")
    host = {
        "networkBackendInfo": {"backend": "netavark", "dns": {}},
        "serviceIsRemote": False,
        "security": {"rootless": True},
        "idMappings": {"uidmap": [{"size": 1}]},
        "rootlessNetworkCmd": "pasta",
        "pasta": {"executable": ""},
    }

    def install(version="5.8.2"):
        info = json.dumps({"host": host, "version": {"Version": version}})
        script(bare / "podman", f"case $1 in version) ;; info) echo '{info}' ;; *) exit 1 ;; esac")

    install()
    return install


def test_all_that_podman_lacks_is_named_at_once(bare_podman):
    with pytest.raises(EnvironmentFailure) as raised:
        prerequisites.check_docker(["probe"], lambda _: None)
    for words in ["docker-compose 2", "aardvark-dns", "policy.json", "--add-subuids", "install passt"]:
        assert words in str(raised.value)


def test_a_podman_that_is_not_ready_leaves_local_the_default(bare_podman, monkeypatch):
    bare_podman("4.3.1")
    monkeypatch.setattr(prerequisites, "missing_for_local", lambda **_: [])
    notices = []
    assert choice.choose(None, notices.append).name == "local"
    assert "Podman 4.3.1 is too old" in notices[0].text


@pytest.mark.parametrize(
    ("says", "client"),
    [
        ("Docker version 28.2.2", "docker"),
        ("podman version 5.8.2", "podman"),
        ("docker version 5.8.2", "podman"),
    ],
)
def test_docker_comes_first_unless_it_is_a_name_for_podman(bare, bare_podman, says, client):
    script(bare / "docker", f"echo {says}")
    assert dockerd.client() == client


def test_podman_pulls_from_the_registry_that_docker_would():
    for short in ("debian:bookworm-slim", "grafana/grafana:12.3.3", "app.v2"):
        assert podman.qualified(short) == f"docker.io/{short}"
    for full in ("ghcr.io/named-data/nfd:24.07", "localhost/app", "registry:5000/app"):
        assert podman.qualified(full) == full


def test_a_failed_pull_keeps_its_error(bare):
    with pytest.raises(EnvironmentFailure, match=PULL_ERROR):
        images.ensure(["ndn-nfd"], lambda _: None)


@pytest.fixture
def release(bare, monkeypatch):
    """Makes this a published release. Gives a way to put an image of `probe` with some label in its registry."""
    monkeypatch.setattr(published, "PATH", bare / "published.txt")
    published.PATH.write_text("registry.example/secbed\n")
    script(bare / "docker-compose", "")
    (bare / "docker").rename(bare / "empty-docker")

    def publish(label, architecture="amd64"):
        name = published.name("probe")
        script(
            bare / "docker",
            f"""for last; do :; done
            case "$1 $last" in
            version*) echo {architecture} ;;
            "pull {name}") : > {bare}/pulled ;;
            "image {name}") [ -e {bare}/pulled ] && echo {label} sha256:1 ;;
            "tag secbed-probe") : > {bare}/tagged ;;
            "image secbed-probe") [ -e {bare}/tagged ] && echo {label} sha256:1 ;;
            *) exec empty-docker "$@" ;;
            esac""",
        )

    return publish


def test_a_published_release_needs_no_compiler(release):
    release(images._digest("probe"))
    prerequisites.check_docker(["probe"], lambda _: None)
    assert images.ensure(["probe"], lambda _: None) == {"probe": "sha256:1"}


@pytest.mark.parametrize(("edited", "architecture"), [(True, "amd64"), (False, "arm64")])
def test_a_published_image_of_other_sources_or_another_processor_is_not_used(release, edited, architecture):
    release("other" if edited else images._digest("probe"), architecture)
    with pytest.raises(EnvironmentFailure, match="rustup"):
        prerequisites.check_docker(["probe"], lambda _: None)


def test_the_manifest_describes_the_engines_machine(bare):
    runner = Runner(Experiment("slow-link", short=True), Method())
    manifest = runner._manifest(docker.Docker("slow-link", lambda _: None), {})
    assert (manifest.kernel, manifest.cpu, manifest.cores) == ("Linux 5.0-far", "Far CPU (riscv64)", 96)


def test_setup_without_venv_also_names_what_else_is_missing(tmp_path):
    (tmp_path / "scripts").mkdir()
    setup = shutil.copy(ROOT / "scripts" / "setup", tmp_path / "scripts")
    for program in ("awk", "cat", "df", "dirname"):
        (tmp_path / program).symlink_to(shutil.which(program))
    script(tmp_path / "python3", '[ "$2" != venv ]')
    script(tmp_path / "docker", "exit 1")
    done = subprocess.run(["/bin/sh", setup], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 3
    assert "python3-venv" in done.stderr
    assert "Compose is missing" in done.stderr
