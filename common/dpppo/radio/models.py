"""The defaults that a snapshot takes from its model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dpppo.core.errors import unknown
from dpppo.settings.models import MODEL_KEYS, MODELS, WEIGHTED_SCORE_KEYS, Model, model_name

__all__ = ["MODELS", "MODEL_KEYS", "WEIGHTED_SCORE_KEYS", "Model", "model_defaults"]


def model_defaults(model: object, given: Mapping[str, Any]) -> dict[str, Any]:
    """A model's column. To name each user's AP, or a term of the weighted score, is to ask for it."""
    name = model_name(model)
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    defaults = dict(MODELS[name])
    if given.get("serving_ap") is not None:
        defaults["choose_ap"] = False
    if any(given.get(key) is not None for key in WEIGHTED_SCORE_KEYS):
        defaults["proportional_fair"] = False
    return defaults
