"""secbed outside its clone."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from helpers import FREE_PORTS, ROOT
from ruamel.yaml import YAML
from secbed import __version__
from secbed.common import paths
from secbed.run.engines import images

UV = [sys.executable, "-m", "uv", "--quiet", "--native-tls"]


@pytest.fixture
def clone(tmp_path):
    """A repository of the working tree, so that uncommitted work is tested too."""
    folder = tmp_path / "clone"
    for name in subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True
    ).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Test"]):
        subprocess.run(["git", *step], cwd=folder, check=True)
    return folder


def install(source, venv):
    """Gives the package's folder."""
    subprocess.run([*UV, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*UV, "pip", "install", "--python", venv, source], check=True)
    [package] = venv.glob("lib/*/site-packages/secbed")
    return package


@pytest.mark.docker
@pytest.mark.slow
def test_a_wheel_and_a_git_url_install_the_same_package_and_it_runs(clone, tmp_path):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", tmp_path, clone], check=True)
    [wheel] = tmp_path.glob("*.whl")
    packages = install(wheel, tmp_path / "venv"), install(f"git+{clone.as_uri()}", tmp_path / "from-git")
    shutil.rmtree(clone)
    subprocess.run(["diff", "--recursive", *packages], check=True)
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    env |= FREE_PORTS | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [
        tmp_path / "venv/bin/secbed",
        "run",
        "ndn-moderation",
        "--short",
        "--engine",
        "docker",
        "--out",
        "out",
    ]
    subprocess.run(command, cwd=tmp_path, env=env, check=True)

    # The same images as the clone's show that the package carries every source.
    built = json.loads((tmp_path / "out" / "summary.json").read_text())["manifest"]["images"]
    assert built == images.ensure(built, lambda _: None)
    [cache] = (tmp_path / "cache" / "secbed").iterdir()
    assert paths.shipped(cache / "scenarios").keys() == paths.shipped(paths.SCENARIOS).keys()
    subprocess.run([tmp_path / "from-git/bin/secbed", "check", "ndn-moderation"], env=env, check=True)


def test_a_releases_wheel_and_archive_name_its_images_and_build_none(clone):
    command = [
        sys.executable,
        "scripts/release",
        f"v{__version__}",
        "registry.example/Lab",
        "--without-images",
    ]
    subprocess.run(command, cwd=clone, env=os.environ | {"PYTHONPATH": "scripts"}, check=True)
    [wheel] = clone.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as files:
        assert files.read("secbed/data/images/published.txt") == b"registry.example/lab\n"
    with tarfile.open(clone / f"dist/secbed-{__version__}.tar.gz") as files:
        demo = YAML(typ="safe", pure=True).load(files.extractfile(f"secbed-{__version__}/docker-compose.yml"))
    del demo["services"]["grafana"]
    for service in demo["services"].values():
        assert service["image"].startswith("registry.example/lab/")
        assert not service.keys() & {"build", "pull_policy"}


def test_a_clone_with_autocrlf_has_the_same_files(clone, tmp_path):
    other = tmp_path / "on windows"
    subprocess.run(["git", "clone", "-q", "--config", "core.autocrlf=true", clone, other], check=True)
    subprocess.run(["diff", "--recursive", "--exclude=.git", clone, other], check=True)


@pytest.mark.docker
@pytest.mark.slow
def test_secbed_runs_in_a_container(tmp_path):
    images.ensure(["cli"], lambda _: None)
    # Docker 29.0 to 29.2 refuse a client whose newest API is older than this.
    client = ["docker", "run", "--rm", "--entrypoint=docker", "secbed-cli", "version"]
    newest = subprocess.run(
        [*client, "--format={{.Client.DefaultAPIVersion}}"], stdout=subprocess.PIPE
    ).stdout
    assert tuple(map(int, newest.split(b"."))) >= (1, 44)
    socket = "/var/run/docker.sock"
    tmp_path.chmod(0o777)
    mounts = ["-v", f"{socket}:{socket}", "-v", f"{tmp_path}:/work", "-w", "/work"]
    if built := os.environ.get("SECBED_BIN"):
        mounts += ["-v", f"{built}:{built}:ro", "-e", "SECBED_BIN"]
    user = ["--user", f"1234:{os.stat(socket).st_gid}"]  # noqa: PTH116
    arguments = ["run", "slow-link", "--short", "--out", "out"]
    subprocess.run(["docker", "run", "--rm", *mounts, *user, "secbed-cli", *arguments], check=True)
    assert (tmp_path / "out" / "summary.json").stat().st_uid == 1234
