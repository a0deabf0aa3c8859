"""Saves the model, and finds the newest copy that is whole."""

from __future__ import annotations

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np

from dpppo.errors import RunError
from dpppo.ppo.moments import Moments
from dpppo.ppo.spec import ModelSpec
from dpppo.storage import DamagedFileError, load_tensors, save_tensors
from dpppo_server.model import Model, Progress

KIND, FORMAT_VERSION = "dpppo checkpoint", 1
KEPT = 3

log = logging.getLogger(__name__)


def save(folder: Path, model: Model) -> None:
    moments = model.observations
    tensors = {
        "parameters": model.parameters,
        "adam": model.adam,
        "observations": np.array([moments.mean, moments.variance]),
    }
    about = {"spec": model.spec.model_dump(), "observation_count": moments.count, "progress": asdict(model.progress)}
    save_tensors(folder / f"{model.progress.iteration:09d}.safetensors", KIND, FORMAT_VERSION, tensors, about)
    for old in [*_newest_first(folder)[KEPT:], *folder.glob(".*.partial")]:
        old.unlink()


def load(path: Path) -> Model:
    tensors, about = load_tensors(path, KIND, FORMAT_VERSION)
    observations = Moments(about["observation_count"], *tensors["observations"])
    spec, progress = ModelSpec.model_validate(about["spec"]), Progress(**about["progress"])
    return Model(spec, tensors["parameters"].copy(), tensors["adam"].copy(), observations, progress)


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
