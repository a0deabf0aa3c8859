"""Saves the model, and finds the newest copy that is whole."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from dpppo.core.errors import RunError
from dpppo.core.storage import DamagedFileError, Tensors, load_tensors, save_tensors
from dpppo.ppo.moments import Moments
from dpppo.ppo.policy import Start
from dpppo.ppo.spec import ModelSpec
from dpppo_server.model import Model, Progress

KIND, FORMAT_VERSION = "dpppo checkpoint", 2  # 2 added the start, and the moments of returns and episodes
KEPT = 3

log = logging.getLogger(__name__)


def save(folder: Path, model: Model) -> None:
    tensors: Tensors = {"parameters": model.parameters, "adam": model.adam}
    about: dict[str, Any] = {"spec": model.spec.model_dump(), "progress": asdict(model.progress)}
    for name, moments in (("observation", model.observations), ("return", model.returns), ("episode", model.episodes)):
        tensors[f"{name}s"], about[f"{name}_count"] = np.array([moments.mean, moments.variance]), moments.count
    if model.start:
        tensors |= model.start.tensors()
    save_tensors(folder / f"{model.progress.iteration:09d}.safetensors", KIND, FORMAT_VERSION, tensors, about)
    for old in [*_newest_first(folder)[KEPT:], *folder.glob(".*.partial")]:
        with suppress(PermissionError):  # on Windows, while a backup has it open
            old.unlink()


def load(path: Path) -> Model:
    tensors, about = load_tensors(path, KIND, FORMAT_VERSION)

    def moments(name: str, size: int) -> Moments:
        return Moments(about[f"{name}_count"], *tensors[f"{name}s"]) if f"{name}s" in tensors else Moments.empty(size)

    spec = ModelSpec.model_validate(about["spec"])
    return Model(
        spec=spec,
        parameters=tensors["parameters"].copy(),
        adam=tensors["adam"].copy(),
        observations=moments("observation", spec.features),
        progress=Progress(**about["progress"]),
        returns=moments("return", 1),
        episodes=moments("episode", 2),
        start=Start.read(tensors),
    )


def load_newest(folder: Path) -> Model | None:
    """None if there is no checkpoint. Damaged ones are set aside, but only once a whole one is found."""
    damaged: list[Path] = []
    for path in _newest_first(folder):
        try:
            model = load(path)
        except DamagedFileError:
            damaged.append(path)
            continue
        for bad in damaged:
            log.warning("%s is damaged. Resuming from iteration %d.", bad, model.progress.iteration)
            bad.replace(bad.with_suffix(".damaged"))
        return model
    if damaged:
        raise RunError(f"Every checkpoint in {folder} is damaged: restore one, or choose another folder.")
    return None


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.safetensors"), reverse=True)
