"""Says which radio a file was read as, and where each part of that came from."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from dpppo.files.options import ReadOptions
from dpppo.files.survey import counted
from dpppo.radio.models import MODEL_KEYS, MODELS, WEIGHTED_SCORE_KEYS
from dpppo.radio.snapshot import SCALAR_KEYS, SWITCHES, Snapshot


def radio_notes(s: Snapshot, model: str, in_file: Collection[str], options: ReadOptions) -> list[str]:
    """`in_file` is the snapshot keys that the file itself gives."""
    given = {*in_file, *options.scalars}
    idle = _keys_with_no_effect(s)
    assumed = [key for key in SCALAR_KEYS if key not in {*given, *MODEL_KEYS, *idle}]
    notes = [_model_note(s, model, in_file, options), *_departures(s, model, in_file, options)]
    if set_in_vain := options.given(idle):
        notes += [f"{key} has no effect while {idle[key]} is on." for key in set_in_vain]
    return [*notes, f"Assumed {_with_values(s, assumed)}."] if assumed else notes


def _keys_with_no_effect(s: Snapshot) -> dict[str, str]:
    """Each with the switch that makes it so."""
    idle = dict.fromkeys(WEIGHTED_SCORE_KEYS if s.proportional_fair else (), "proportional_fair")
    return idle | ({"min_users_per_channel": "multi_channel"} if s.multi_channel else {})


def _model_note(s: Snapshot, model: str, in_file: Collection[str], options: ReadOptions) -> str:
    """The figures are the snapshot's own, so they hold whatever was set."""
    share = f"{100 * s.link_efficiency:g}% of " if s.link_efficiency < 1 else ""
    top = f"to {s.max_sinr_db:g} dB" if s.max_sinr_db < math.inf else "dB up"
    residual = f", and SIC leaves {100 * s.sic_residual:g}%" if s.sic_residual and s.max_users_per_channel > 1 else ""
    parts = [
        f"a user holds {'many channels' if s.multi_channel else 'one channel'} of "
        + ("an AP that is chosen for it" if s.choose_ap else "a fixed AP"),
        f"it gets {share}Shannon's rate at an SINR from {s.min_sinr_db:g} {top}"
        + (f", less a margin of {s.margin_db:g} dB" if s.margin_db else ""),
        f"a channel takes up to {counted(s.max_users_per_channel, 'user')}{residual}",
        f"the aim is {'proportional fairness' if s.proportional_fair else 'the weighted score'}",
    ]
    figures = "; ".join(parts)
    if any(key in in_file and getattr(s, key) != MODELS[model][key] for key in SWITCHES):
        return f"The file's own model: {figures}."
    other = next(name for name in MODELS if name != model)
    return f"The {model} model: {figures}." + ("" if options.model else f" For the other, add --set model={other}")


def _departures(s: Snapshot, model: str, in_file: Collection[str], options: ReadOptions) -> list[str]:
    """Where the snapshot is not as its model has it, though no one set that key."""
    column = MODELS[model] | {"max_sinr_db": MODELS[model]["max_sinr_db"] or math.inf}
    differing = [key for key in MODEL_KEYS if getattr(s, key) != column[key] and key not in options.scalars]
    notes = []
    if options.model and (own := [key for key in differing if key in in_file]):
        notes.append(f"model only chooses defaults, so the file's own {_with_values(s, own)} stand until they are set.")
    if "choose_ap" in differing and "choose_ap" not in in_file:
        notes.append("The file says who serves its users, so they keep their APs. To free them, add --set choose_ap=1")
    if "proportional_fair" in differing and "proportional_fair" not in in_file:
        term = next(key for key in WEIGHTED_SCORE_KEYS if key in in_file or key in options.scalars)
        notes.append(f"{term} is given, so proportional_fair is off. To have it on, add --set proportional_fair=1")
    return notes


def _with_values(s: Snapshot, keys: Collection[str]) -> str:
    return ", ".join(f"{key} = {float(np.max(getattr(s, key))):g}" for key in keys).replace("= inf", "= none")
