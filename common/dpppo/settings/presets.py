"""Named starting points. Each lists only what differs from the defaults."""

from typing import Any

_GYM = {
    "iterations": 100,
    "batch_steps": 4096,
    "min_rollout_steps": 256,
    "horizon": 256,
    "epochs": 8,
    "minibatches": 8,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "kl_target": 0.01,
    "kl_coef": 1.0,
    "standardise": True,
    "fit_actions": True,
}
_3GPP = {"association": "strongest", "channel_bandwidth_hz": 1e6, "noise_figure_db": 7, "min_users_per_channel": 1}
# Small networks allocate as well as the paper's 4 × 128, in two thirds of the time.
SMALL_NETWORKS = {
    "actor_hidden": (64, 64),
    "critic_hidden": (64, 64),
    "actor_lr": 2e-3,
    "critic_lr": 2e-3,
    "final_lr_share": 0.02,
}

_UMA = _3GPP | {"path_loss": "uma", "ap_spacing_m": 500, "min_distance_m": 35, "max_distance_m": 280}
_CELL = {"aps": 1, "users_per_ap": 8, "channels": 4, "max_users_per_channel": 2}

PRESETS: dict[str, dict[str, Any]] = {
    "hetnet": {},
    "cell": _CELL | {"horizon": 12, "iterations": 60},
    "assign": _CELL | {"task": "assign"},
    "paper": {
        "aps": 1,
        "users_per_ap": 200,
        "channels": 100,
        "horizon": 12,
        "batch_steps": 384,
        "min_rollout_steps": 24,
        "minibatches": 4,
        "iterations": 60,
    },
    "uneven": {
        "aps": 12,
        "users_per_ap": 14,
        "load_spread": 0.25,
        "channels": 8,
        "path_loss_exponent": 3.5,
        "shadowing_db": 6,
        "min_sinr_db": 3,
        "min_users_per_channel": 1,
        "max_users_per_channel": 3,
    },
    "uma": _UMA,
    "umi": _3GPP
    | {"path_loss": "umi", "ap_spacing_m": 200, "min_distance_m": 10, "max_distance_m": 110, "ap_power_w": 2},
    "campus": _UMA
    | {
        "model": "practical",
        "aps": 1,
        "ap_power_w": 40,
        "small_cells": 6,
        "small_cell_power_w": (5, 2, 1, 1, 0.25, 0.25),
        "users_per_ap": 48,
        "hot_spots": 6,
        "channels": 106,  # 40 MHz of 5G NR, at 30 kHz a subcarrier
        "channel_bandwidth_hz": 360e3,
        "fading": "off",  # a plan outlasts fading, and neighbouring blocks don't fade apart
        "hpn_power_w": 0,
        "cache_gain": 0,
        "batch_steps": 1344,
        "minibatches": 4,
        "iterations": 60,
    },
    "wide": SMALL_NETWORKS | {"variety": "wide", "iterations": 600, "batch_steps": 21504},
    "local": SMALL_NETWORKS | {"view": "local", "iterations": 500},
    "gym": _GYM | {"env": "CartPole-v1"},
    "throughput": _GYM
    | {"env": "CartPole-v1", "horizon": 64, "epochs": 4, "minibatches": 4, "preempt_percent": 100, "actor_lr": 2.5e-4},
    "stragglers": _GYM
    | {
        "env": "CartPole-v1",
        "iterations": 20,
        "rollout_steps": 64,
        "horizon": 64,
        "step_delay_s": 0.03,
        "epochs": 1,
        "minibatches": 1,
        "actor_hidden": (16,),
        "critic_hidden": (16,),
        "actor_lr": 0.02,
        "critic_lr": 0.02,
    },
}

# What a preset gave in an earlier release, where that has changed. A run that began with these values keeps them.
_FORMER_GYM = {"standardise": False, "fit_actions": False, "reward_scale": 0.1, "min_feature_std": 0.01}
FORMER_VALUES: dict[str, dict[str, Any]] = dict.fromkeys(("gym", "throughput", "stragglers"), _FORMER_GYM)
