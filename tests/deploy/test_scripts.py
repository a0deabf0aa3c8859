"""The shell scripts, and a checkout of them on Windows."""

import os
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script on PATH in a program's place."""
    (folder := tmp_path / "programs").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def write(program, script):
        (folder / program).write_text(f"#!/bin/sh\n{script}\n")
        (folder / program).chmod(0o755)

    return write


def test_a_checkout_with_autocrlf_changes_no_file():
    for part in (".gitattributes", "Makefile"):
        shutil.copy(ROOT / part, part)
    for part in ("deploy", "tools", "tests/fixtures", "common/dpppo/v1"):
        shutil.copytree(ROOT / part, part, ignore=shutil.ignore_patterns("__pycache__"))
    files = [path for path in Path().rglob("*") if path.is_file()]
    for command in ("init", "add .", "checkout-index --all --prefix=clone/"):
        assert run("git", "-c", "core.autocrlf=true", *command.split()).returncode == 0
    assert [path for path in files if path.read_bytes() != ("clone" / path).read_bytes()] == []


def test_certificates_name_the_given_hosts_and_pass_a_strict_check():
    assert run(ROOT / "deploy/make-certs.sh", "tls", "lab.example", "10.1.2.3").returncode == 0
    assert run("openssl", "verify", "-x509_strict", "-CAfile", "tls/ca.crt", "tls/server.crt").returncode == 0
    assert "DNS:lab.example, IP Address:10.1.2.3" in run("openssl", "x509", "-text", "-in", "tls/server.crt").stdout
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain("tls/client.crt", "tls/client.key")


def test_a_failure_to_certify_is_told_and_leaves_nothing(stand_in):
    stand_in("openssl", f'[ $1 != x509 ] || {{ echo no such option >&2; exit 1; }}; {shutil.which("openssl")} "$@"')
    done = run(ROOT / "deploy/make-certs.sh", "tls")
    assert done.returncode == 1 and "no such option" in done.stderr and not Path("tls").exists()


@pytest.fixture
def kube_image(stand_in):
    """`make kube-image` in a copy, with a docker that prints its arguments."""
    shutil.copy(ROOT / "Makefile", "Makefile")
    shutil.copytree(ROOT / "deploy", "deploy")
    stand_in("docker", 'echo docker "$@"')
    return lambda *variables: run("make", "kube-image", *variables)


def test_kube_image_names_each_form_of_image_in_the_kustomization(kube_image):
    for image, name, tag in (
        ("example.com/dpppo", "example.com/dpppo", "latest"),
        ("example.com:5000/team/dpppo", "example.com:5000/team/dpppo", "latest"),
        ("example.com:5000/dpppo:1.10", "example.com:5000/dpppo", "1.10"),
    ):
        said = kube_image(f"IMAGE={image}").stdout
        assert "docker build --platform linux/amd64" in said and f"docker push {name}:{tag}" in said
        images = yaml.safe_load(Path("deploy/kustomization.yaml").read_text())["images"]
        assert images == [{"name": "dpppo", "newName": name, "newTag": tag}]
    assert "--platform linux/arm64" in kube_image("IMAGE=example.com/dpppo", "PLATFORM=linux/arm64").stdout


@pytest.mark.parametrize(
    ("image", "cause"),
    [("", "name the image"), ("example.com/dpppo@sha256:" + "0" * 64, "a tag instead"), ("example.com/x", "denied")],
)
def test_a_kube_image_that_fails_says_why_and_changes_nothing(kube_image, stand_in, image, cause):
    stand_in("docker", "[ $1 = build ] || { echo denied >&2; exit 1; }")
    done = kube_image(f"IMAGE={image}")
    assert done.returncode != 0 and cause in done.stderr
    assert Path("deploy/kustomization.yaml").read_text() == (ROOT / "deploy/kustomization.yaml").read_text()


@pytest.mark.parametrize(("system", "asks"), [("Darwin", False), ("Linux", True)])
def test_only_linux_needs_the_cpu_index_and_gets_it_even_with_a_gpu(stand_in, system, asks):
    stand_in("uname", f"echo {system}")
    stand_in("nvidia-smi", "true")
    stand_in("python-there", 'case "$*" in *--no-index*) exit 1;; *) echo "$@";; esac')
    done = run(ROOT / "tools/install_torch.sh", "python-there")
    assert done.returncode == 0 and ("download.pytorch.org/whl/cpu" in done.stdout) == asks
