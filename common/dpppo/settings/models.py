"""The setting `model`. Each of its values is a column of defaults for the same snapshot keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

Model = Literal["paper", "practical"]

MODELS: dict[str, dict[str, Any]] = {
    "paper": {
        "multi_channel": False,
        "choose_ap": False,
        "proportional_fair": False,
        "link_efficiency": 1.0,
        "min_sinr_db": 0.0,
        "max_sinr_db": None,
        "sic_residual": 0.0,
        "margin_db": 0.0,
        "max_users_per_channel": 4,
    },
    "practical": {
        "multi_channel": True,
        "choose_ap": True,
        "proportional_fair": True,
        "link_efficiency": 0.6,
        "min_sinr_db": -10.0,
        "max_sinr_db": 30.0,
        "sic_residual": 0.01,
        "margin_db": 0.0,
        "max_users_per_channel": 2,
    },
}
MODEL_KEYS = tuple(MODELS["paper"])
WEIGHTED_SCORE_KEYS = ("sum_weight", "fairness_weight", "outage_penalty")  # proportional fairness has no use for them


def model_name(model: object) -> str:
    return "paper" if model is None else str(model).strip().lower()


def overlaid(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Later settings win, and so does what they imply: another model's column, or the weighted score."""
    outranked: tuple[str, ...] = ()
    if "model" in later and model_name(later["model"]) != model_name(earlier.get("model")):
        outranked = (*MODEL_KEYS, *WEIGHTED_SCORE_KEYS)
    elif any(later.get(key) is not None for key in WEIGHTED_SCORE_KEYS):
        outranked = ("proportional_fair",)
    return {key: value for key, value in earlier.items() if key not in outranked} | dict(later)
