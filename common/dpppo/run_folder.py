"""The files of one training run."""

from __future__ import annotations

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from dpppo import policy
from dpppo.config import LIMITS, RunConfig
from dpppo.errors import InputError, RunError
from dpppo.settings import CONFIG_VERSION, flatten, read_config
from dpppo.storage import write_atomically

_RECORDED_PACKAGES = ("dpppo", "numpy", "numba", "grpcio", "gymnasium")
_MAY_DIFFER = (*LIMITS, "data")  # the file may move: data_sha256 stands for it


def config_values(config: RunConfig) -> dict[str, Any]:
    """A config as TOML can hold it. It needs no preset."""
    values = config.model_dump(mode="json", exclude_none=True)
    return values | {"scenario": {key: value for key, value in values["scenario"].items() if value is not None}}


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.config = self.path / "config.toml"
        self.versions = self.path / "versions.json"
        self.checkpoints = self.path / "checkpoints"
        self.policy = self.path / policy.FILE_NAME
        self.metrics = self.path / "metrics.jsonl"
        self.report = self.path / "report.html"
        self.summary = self.path / "summary.json"
        self.training_data = self.path / "training_data.safetensors"
        self.held_out_data = self.path / "held_out_data.safetensors"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise RunError(f"Another server is using {self.path}: stop it, or choose another folder.") from None
        try:
            yield
        finally:
            lock.release()

    def claim(self, config: RunConfig, iteration: int | None = None) -> None:
        """Record `config`, unless that would cost any work. `iteration` is that of the newest checkpoint."""
        values, data = config_values(config), (self.training_data, self.held_out_data)
        if not (self.versions.exists() and self.config.exists()):
            results = (self.policy, self.metrics, self.report, self.summary, *self.checkpoints.glob("*"))
            for path in filter(Path.exists, (self.config, *data, *results)):
                raise InputError(f"{path} would be overwritten, and is not part of a run: choose another folder.")
        elif iteration or (self.policy.exists() and policy.Policy.load(self.policy).env_steps):
            if iteration is None:
                raise InputError(
                    f"{self.path} holds a trained policy but no checkpoint to resume from: choose another folder, "
                    f"and start from it with --set init_policy={self.path}"
                )
            self._require_same(flatten(values))
        else:  # an earlier start learned nothing, perhaps because of the settings that have now changed
            for path in data:
                path.unlink(missing_ok=True)
        versions = {"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES}
        write_atomically(self.versions, json.dumps(versions, indent=2).encode())
        write_atomically(self.config, tomli_w.dumps({"format_version": CONFIG_VERSION} | values).encode())

    def _require_same(self, new: dict[str, Any]) -> None:
        saved = read_config(self.config)
        for key in sorted((saved.keys() | new.keys()) - set(_MAY_DIFFER)):
            if saved.get(key) != new.get(key):
                raise InputError(
                    f"{self.path} holds a run with {key} = {saved.get(key)}, not {new.get(key)}: "
                    f"choose another folder, or resume it with {self.config} as the config."
                )

    def read_metrics(self) -> list[dict[str, Any]]:
        """A row for each iteration. A line that a crash cut short is left out."""
        text = self.metrics.read_text() if self.metrics.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1] if line.startswith("{") and line.endswith("}")]

    def cut_metrics(self, last_iteration: int) -> list[dict[str, Any]]:
        rows = [row for row in self.read_metrics() if row["iteration"] <= last_iteration]
        write_atomically(self.metrics, "".join(json.dumps(row) + "\n" for row in rows).encode())
        return rows

    def append_metrics(self, row: dict[str, Any]) -> None:
        with self.metrics.open("a") as file:
            file.write(json.dumps(row) + "\n")
