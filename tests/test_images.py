"""The Dockerfile's compiling stages, which CI replaces with programs built on the host."""

import os
import secrets
import subprocess

import pytest
from helpers import ROOT
from ruamel.yaml import YAML
from secbed.run.engines import base_images, binaries, dockerfile, images, sources
from secbed.run.engines.progress import Progress


def stages_of(text):
    return [line.split()[-1] for line in text.splitlines() if line.startswith("FROM ")]


@pytest.mark.quick
def test_a_target_takes_only_the_stages_that_it_needs():
    assert stages_of(dockerfile.cut("node")) == ["base", "python", "sources", "skeleton", "build", "node"]
    assert stages_of(dockerfile.cut("dtn", dockerfile.FROM_CONTEXT)) == ["base", "build", "daemons", "dtn"]


@pytest.mark.quick
def test_any_spelling_of_an_instruction_is_read(tmp_path, monkeypatch):
    text = 'ARG BASE="debian"\nfrom ${BASE} as a\nFROM a AS b\n# COPY --from=b\nFROM a \\\n  AS c\nFROM a AS d\ncopy --from=c /x /\n'
    monkeypatch.setattr(dockerfile, "PATH", tmp_path / "Dockerfile")
    dockerfile.PATH.write_text(text)
    assert dockerfile.defaults() == {"BASE": "debian"}
    dockerfile.PATH.write_text(dockerfile.cut("d"))
    assert list(dockerfile.stages()) == ["a", "c", "d"]


@pytest.mark.quick
def test_under_plain_compose_one_service_compiles_and_the_others_wait_for_it():
    for file in [ROOT / "docker-compose.yml", *ROOT.glob("compose/*/*.yml")]:
        first, *others = [
            (name, service.get("depends_on"))
            for name, service in YAML(typ="safe", pure=True).load(file)["services"].items()
            if "build" in service and "build" in stages_of(dockerfile.cut(service["build"]["target"]))
        ]
        assert [waits for _, waits in others] == [[first[0]]] * len(others), file


@pytest.mark.quick
@pytest.mark.parametrize("prefix", ["", "#14 73.20 "], ids=["classic", "BuildKit"])
def test_progress_counts_both_passes_as_one_and_estimates_the_rest(prefix):
    times = iter([0, 300, 600, 601, 900])
    progress = Progress(own_crates=20, clock=lambda: next(times))
    lines = [
        "libraries: 0/120",
        "libraries: 60/120",
        "libraries: 120/120",
        "daemons: 7/120",
        "daemons: 110/120",
    ]
    assert progress.describe(f"{prefix}Compiling serde v1.0.0") is None
    assert [progress.describe(f"{prefix}Building {line}") for line in lines] == [
        "compiled 0 of 120 crates",
        "compiled 50 of 120 crates, about 21 min left",
        "compiled 100 of 120 crates, about 16 min left",
        "compiled 100 of 120 crates, about 17 min left",
        "compiled 110 of 120 crates, about 7 min left",
    ]


@pytest.mark.parametrize(("check", "succeeds"), [("", True), ('compile_error!("a typo");', False)])
def test_the_compile_script_passes_on_cargos_progress_errors_and_status(tmp_path, check, succeeds):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "tiny"\nedition = "2024"\n')
    (tmp_path / "src" / "main.rs").write_text(f"{check} fn main() {{}}")
    # Cargo draws no bar in its first half second.
    (tmp_path / "build.rs").write_text("fn main() { std::thread::sleep(std::time::Duration::from_secs(2)) }")
    headers = tmp_path / "target/release/build/librelic-sys-0/out/include/relic"
    headers.mkdir(parents=True)
    (headers / "relic.h").touch()
    options = {"cwd": tmp_path, "env": os.environ | {"CARGO_TARGET_DIR": "target"}, "text": True}
    subprocess.run(["cargo", "generate-lockfile", "--offline"], check=True, **options)
    done = subprocess.run(["bash", ROOT / "images/cargo-build", "daemons"], capture_output=True, **options)
    assert (done.returncode == 0, "a typo" not in done.stdout) == (succeeds, succeeds)
    assert "compiled 1 of 3 crates" in map(Progress(own_crates=3).describe, done.stdout.splitlines())


@pytest.mark.docker
@pytest.mark.slow
def test_daemons_that_plain_compose_compiled_are_reused_until_a_source_changes(monkeypatch):
    """The image is built as Compose builds it, from the clone itself. A script stands in for the compiled daemons."""
    monkeypatch.delenv(binaries.VARIABLE, raising=False)
    unique = secrets.token_hex(4)
    monkeypatch.setattr(images, "tag", lambda target: f"secbed-test-{unique}-{target}")
    bases = base_images.choose(lambda _: None)
    stand_in = """FROM base AS build
        COPY --from=sources /src/.sources /out/
        RUN echo "echo reused" > /out/secbed-node
    """
    build = ["docker", "build", f"--network={bases.network}", f"--build-arg=DEBIAN={bases.debian}"]
    try:
        assert images.compiles("dtn")
        text = dockerfile.cut("ndn", stand_in)
        subprocess.run(
            [*build, f"--tag={images.tag('ndn')}", "--file=-", ROOT], input=text, text=True, check=True
        )
        assert not images.compiles("dtn")
        [image] = images.ensure(["dtn"], lambda _: None).values()
        assert (
            subprocess.check_output(["docker", "run", "--rm", image, "sh", "/usr/local/bin/secbed-node"])
            == b"reused\n"
        )
        edited = sources.checksums() | {f"{'0' * 64}  daemons/new.rs"}
        monkeypatch.setattr(sources, "checksums", lambda: edited)
        assert images.compiles("dtn")
    finally:
        subprocess.run(["docker", "rmi", "--no-prune", images.tag("ndn"), images.tag("dtn")], check=False)


@pytest.mark.docker
@pytest.mark.slow
def test_the_skeleton_is_the_workspace_with_sources_that_compile(tmp_path):
    images.ensure(["skeleton"], lambda _: None)
    files = subprocess.check_output(
        ["docker", "run", "--rm", "secbed-skeleton", "tar", "-cC", "/src/daemons", "."]
    )
    subprocess.run(["tar", "-x"], input=files, cwd=tmp_path, check=True)
    subprocess.run(
        ["cargo", "tree", "--locked", "--workspace"], cwd=tmp_path, stdout=subprocess.DEVNULL, check=True
    )
    [stub] = {file.read_text() for file in tmp_path.rglob("*.rs")} - {""}
    subprocess.run(["rustc", "--emit=metadata", "-"], input=stub, text=True, cwd=tmp_path, check=True)


@pytest.mark.docker
@pytest.mark.slow
def test_an_image_compiles_its_own_daemons(monkeypatch):
    monkeypatch.delenv(binaries.VARIABLE, raising=False)
    [image] = images.ensure(["probe"], lambda _: None).values()
    assert "secbed-probe" in subprocess.check_output(
        ["docker", "run", "--rm", image, "secbed-probe", "--help"], text=True
    )
