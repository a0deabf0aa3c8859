"""The package as users install it, outside the checkout, and the docs' examples on it."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

pytestmark = pytest.mark.packaging
ROOT = Path(__file__).parents[1]
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def run(*command, programs=None, **variables):
    variables |= {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"} if programs else {}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def install(folder, *requirements):
    run(sys.executable, "-m", "venv", folder)
    run(ROOT / "tools/install_torch.sh", folder / "bin/python")
    run(folder / "bin/pip", "install", "--quiet", "--no-compile", *requirements)
    return folder / "bin"


def test_a_wheel_works_at_the_dependency_floors(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    floors = [dependency.replace(">=", "==") for dependency in DEPENDENCIES]
    programs = install(tmp_path / "floors", *tmp_path.glob("*.whl"), *floors, "pytest")
    assert list(programs.parent.glob("lib/*/site-packages/dpppo/py.typed"))
    run(
        programs / "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        *(ROOT / "tests" / part for part in ("files", "solvers/test_practical.py", "radio")),
    )
    assert "jra" in run(programs / "dpppo", "train", "cell", "--set", "iterations=2")
    run(programs / "dpppo", "simulate", "--out", "in.npz")
    assert "sum rate" in run(programs / "dpppo", "allocate", "in.npz")


def test_an_intel_mac_gets_a_numba_that_has_wheels():
    """With no cap, pip takes the newest numba even if it must compile LLVM's bindings, and that fails."""
    intel_mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    wanted = [
        f"numba{requirement.specifier}"  # pip would judge a marker by the machine that it runs on
        for requirement in map(Requirement, DEPENDENCIES)
        if requirement.name == "numba" and (not requirement.marker or requirement.marker.evaluate(intel_mac))
    ]
    download = (sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:")
    run(*download, "--dest=newest", *wanted)
    (newest,) = Path("newest").iterdir()
    run(*download, "--platform=macosx_14_0_x86_64", f"numba=={newest.name.split('-')[1]}")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    programs = install(tmp_path_factory.mktemp("git") / "env", f"git+file://{ROOT}")
    run(programs / "pip", "install", "--quiet", "stable-baselines3")
    return programs


def examples(page):
    return re.findall(r"^```(sh|python|csv|toml)(?: (\S+))?\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(page)],
    ids=lambda page: page.name,
)
def test_the_examples_run(from_git, page):
    """In order, with training cut short. A named block is a file. `console` blocks need a cluster or a checkout."""
    for language, name, text in examples(page):
        if name:
            Path(name).write_text(text)
        else:
            program = ["bash", "-euc"] if language == "sh" else ["python", "-c"]
            run(*program, text, programs=from_git, DPPPO_ITERATIONS="2")
