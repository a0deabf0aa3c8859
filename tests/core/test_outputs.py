"""A command replaces only its own earlier output of the same kind."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

import dpppo
from dpppo import InputError
from dpppo.cli.commands import app
from dpppo.core.storage import atomic_file, write_atomically
from dpppo.files import array_output

V1 = Path(__file__).parents[1] / "fixtures/v1"
ALLOCATE = "allocate survey.csv --method jra --set channels=2 --set channel_bandwidth_hz=1e6 --set ap_power_w=1"
EVALUATE = "evaluate cell --snapshots 2 --methods greedy"


def command(line):
    app(line.split(), standalone_mode=False)


def everything():
    return {
        path: path.read_bytes() if path.is_file() else None for path in Path().rglob("*") if path.parts[0] != "home"
    }


@pytest.fixture(autouse=True)
def a_users_folder():
    Path("survey.csv").write_text("user,ap,gain_db\nann,A,-60\nbob,A,-70\n")
    shutil.copytree(V1 / "run", "RUN")
    Path("site").mkdir()
    for name in ("other.csv", "book.xlsx", "site/index.html", "site/table.tex", "RUN/summary.json", "my.toml"):
        Path(name).write_text("mine")
    dpppo.save_snapshots("measured.npz", dpppo.simulate("cell"))
    Path("link.csv").symlink_to("survey.csv")
    os.link("survey.csv", "twin.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{ALLOCATE} --out missing/../survey.csv --force", "is the input"),
        (f"{ALLOCATE} --out link.csv --force", "is the input"),
        (f"{ALLOCATE} --report twin.csv --force", "is the input"),
        ("allocate measured.npz --policy RUN --report RUN/policy.safetensors --force", "is the input"),
        (f"{ALLOCATE} --out a.csv --report new/../A.csv --force", "two outputs"),
        (f"{ALLOCATE} --report site --force", "is a folder"),
        (f"{ALLOCATE} --out other.csv/a.csv --force", "not a folder"),
        (f"{ALLOCATE} --report RUN/policy.safetensors", "--force"),
        (f"{ALLOCATE} --out fine.csv --report other.csv", "--force"),
        (f"{ALLOCATE} --out RUN/summary.json", "--force"),
        (f"{ALLOCATE} --out book.xlsx", "--force"),
        (f"{ALLOCATE} --out measured.npz", "--force"),
        ("simulate --out measured.npz", "--force"),
        (f"{EVALUATE} --out missing/../RUN", "training run.*--force"),
        (f"{EVALUATE} --out site", "--force"),
        ("reproduce 6 --out site", "--force"),
        ("init --out my.toml", "--force"),
    ],
)
def test_other_files_are_refused_before_any_work(line, cause, capsys):
    before = everything()
    with pytest.raises(InputError, match=cause):
        command(line)
    assert everything() == before and capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("line", "output"),
    [
        (f"{ALLOCATE} --out new/a.csv", "new/a.csv"),
        (f"{ALLOCATE} --out a.xlsx", "a.xlsx"),
        (f"{ALLOCATE} --out a.mat --report a.html", "a.html"),
        ("simulate --out a.json", "a.json"),
        (f"{EVALUATE} --out results", "results/table.tex"),
        ("init", "dpppo.toml"),
    ],
)
def test_a_command_runs_twice_but_keeps_an_output_that_was_edited_unless_forced(line, output):
    command(line)
    command(line)
    Path(output).write_bytes(edited := Path(output).read_bytes() + b"\nmy notes")
    with pytest.raises(InputError, match="--force"):
        command(line)
    assert Path(output).read_bytes() == edited
    command(f"{line} --force")
    assert not Path(output).read_bytes().endswith(b"my notes")


def test_the_python_api_is_as_careful():
    survey = dpppo.load("measured.npz")
    allocations = [dpppo.allocate(survey.snapshots[0], "jra")]
    with pytest.raises(InputError, match="would be overwritten"):
        dpppo.save_allocations("measured.npz", survey, allocations)
    dpppo.save_snapshots("measured.npz", survey.snapshots * 2)
    dpppo.save_allocations("other.csv", survey, allocations, force=True)
    assert len(dpppo.load("measured.npz").snapshots) == 2 and "power_w" in Path("other.csv").read_text()


def test_a_file_keeps_its_permissions_and_a_link_stays_one():
    command(f"{ALLOCATE} --out site/private.csv")
    Path("site/private.csv").chmod(0o600)
    Path("latest.csv").symlink_to("site/private.csv")
    before = Path("latest.csv").read_text()
    command(f"{ALLOCATE} --set min_sinr_db=3 --set fairness_weight=0 --out latest.csv")
    assert Path("latest.csv").is_symlink() and Path("site/private.csv").read_text() != before
    assert stat.S_IMODE(Path("site/private.csv").stat().st_mode) == 0o600
    Path("site/private.csv").chmod(0o400)
    with pytest.raises(InputError, match="read-only"):
        command(f"{ALLOCATE} --out latest.csv")


def test_an_interrupted_write_leaves_nothing_behind():
    before = everything()
    with pytest.raises(KeyboardInterrupt), atomic_file(Path("other.csv")) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert everything() == before


def test_a_write_waits_for_a_reader_that_has_the_file_open_as_on_windows(monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 2, Path.replace

    def busy_at_first(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", busy_at_first)
    write_atomically(Path("other.csv"), b"new")
    assert Path("other.csv").read_bytes() == b"new"


@pytest.mark.parametrize(("suffix", "count"), [("json", 5000), ("npz", 109_000), ("mat", 100_000)])
def test_more_snapshots_than_could_be_read_again_are_refused_at_once(suffix, count):
    with pytest.raises(InputError, match=f"The limit for a .{suffix} file is"):
        command(f"simulate --snapshots {count} --out many.{suffix}")


@pytest.mark.parametrize(("suffix", "number_bytes"), [(".json", 26), (".npz", 8), (".mat", 8)])
def test_the_most_snapshots_that_are_allowed_fit_the_limit(suffix, number_bytes, monkeypatch):
    monkeypatch.setitem(array_output._ROOM, suffix, (number_bytes, 200_000))
    snapshot = dpppo.Snapshot(np.full((9, 4, 1), 1.2345678901234567e-100), external_w=1.2345678901234567e-100)
    with pytest.raises(InputError) as refusal:
        dpppo.save_snapshots(f"many{suffix}", [snapshot] * 10_000)
    most = int(str(refusal.value).split(" is ")[1].split()[0])
    dpppo.save_snapshots(f"many{suffix}", [snapshot] * most)
    assert 100_000 < Path(f"many{suffix}").stat().st_size <= 200_000
