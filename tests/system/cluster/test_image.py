"""The Dockerfile, and `engine build`."""

import os
import shlex
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
import tiny_models
from commands import COMMAND, refuse, succeed

ROOT = Path(__file__).resolve().parents[3]


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


@pytest.fixture
def installed(tmp_path):
    """Options with which a command uses the package as pip installs it."""
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    install = ["pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", tmp_path / "site"]
    call(sys.executable, "-m", *install, *tmp_path.glob("*.whl"))
    return {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}


def test_the_dockerfile_passes_hadolint():
    assert call(Path(sys.executable).with_name("hadolint"), ROOT / "docker" / "Dockerfile") == ""


def test_an_installed_package_holds_all_that_the_dockerfile_copies(installed, tmp_path):
    command = shlex.split(succeed("engine", "build", "--print", "--with=Podman", **installed).stdout)
    context = tmp_path / "site" / "marian_wmt"
    dockerfile = context / "docker" / "Dockerfile"
    options = [f"--file={dockerfile}", "--target=cuda", "--tag=marian-wmt", "--build-arg=PACKAGE=."]
    assert command == ["podman", "build", *options, str(context)]
    sources = [line.split()[1] for line in dockerfile.read_text().splitlines() if line.startswith("COPY")]
    assert [source for source in sources if source[0] not in "$-" and not (context / source).exists()] == []


def test_mistakes_and_a_missing_builder_get_one_message():
    assert "Install Docker, Podman or Buildah" in refuse("engine", "build", env=os.environ | {"PATH": ""})
    assert "CUDA_VERSION" in refuse("engine", "build", "--print", "--build-arg", "CUDA=12")
    assert "Did you mean 'wheel'?" in refuse("engine", "build", "--print", "--target", "wheels")


@pytest.mark.slow
def test_the_wheel_target_builds_on_a_debootstrap_base_and_translates(installed, tmp_path):
    """It downloads Debian's base system and the Python packages, and needs 8 GB of disk."""
    if os.geteuid() or not all(map(shutil.which, ("buildah", "debootstrap"))):
        pytest.skip("needs root and .ci/install-slurm --images")
    base, storage, settings = tmp_path / "base", tmp_path / "storage", tmp_path / "storage.conf"
    settings.write_text(f'[storage]\ndriver = "vfs"\ngraphroot = "{storage}"\nrunroot = "{storage}/run"\n')
    installed["env"]["CONTAINERS_STORAGE_CONF"] = str(settings)

    def buildah(*arguments, **options):
        return call("buildah", *arguments, **installed, **options)

    try:
        call("debootstrap", "--variant=minbase", "bookworm", base)
        shutil.copy(ssl.get_default_verify_paths().cafile, base / "etc/pip.crt")  # trust what the host does
        (base / "etc/pip.conf").write_text("[global]\ncert = /etc/pip.crt\n")
        buildah("add", empty := buildah("from", "scratch"), base, "/")
        buildah("commit", "--rm", empty, "base")
        build = [
            "engine",
            "build",
            "--with=buildah",
            "--target=wheel",
            "--build-arg=RUNTIME_IMAGE=localhost/base",
        ]
        call(*COMMAND, *build, "--", "--isolation=chroot", "--pull-never", **installed)

        entry = buildah("inspect", "--type=image", "--format={{.OCIv1.Config.Entrypoint}}", "marian-wmt")
        assert entry == "[marian-wmt]"
        container = buildah("from", "--pull-never", "marian-wmt")
        buildah("copy", "--chown=1000", container, tiny_models.model(), "/work/model")
        inside = ["run", "--isolation=chroot", container]
        assert buildah(*inside, "sh", "-c", "id -u; command -v cc gcc g++ nvcc || true") == "1000"
        assert buildah(*inside, "sh", "-c", "marian train --version 2>&1").startswith("v1.12")
        for engine in ("marian", "ctranslate2"):
            text, arguments = "Pes běží.\n\nMuž kupuje mléko.\n", ["--engine", engine]
            expected = succeed("translate", tiny_models.model(), *arguments, stdin=text).stdout.strip()
            assert (
                buildah(*inside, "marian-wmt", "translate", "model", *arguments, input=text) == expected != ""
            )
    finally:
        for folder in (base, storage):
            shutil.rmtree(folder, ignore_errors=True)
