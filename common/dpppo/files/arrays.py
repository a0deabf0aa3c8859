"""Snapshots as named arrays, in .npz, .mat and .json files, or as one array in any of those or in .npy."""

from __future__ import annotations

import difflib
import json
import math
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from dpppo.core.errors import InputError
from dpppo.core.storage import require_version
from dpppo.files.assumptions import radio_notes
from dpppo.files.gain_array import in_order, linear_gains, on_channels, stored_axes
from dpppo.files.kinds import in_watts, refuse_losses_as_gains
from dpppo.files.options import KINDS, TABLE_ONLY, ReadOptions, advice
from dpppo.files.survey import Survey, counted, indices, listed, sizes, unservable_notes
from dpppo.radio.models import MODELS, WEIGHTED_SCORE_KEYS
from dpppo.radio.snapshot import KEYS, MAX_LINKS, MAX_SNAPSHOTS, Snapshot, as_array

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 9 * MAX_LINKS
MAX_JSON_BYTES = 2**28
_AXES = {"gain": 3, "serving_ap": 1, "external_w": 2, "cache_weight": 1}

Arrays = dict[str, Any]


def read_arrays(path: Path, options: ReadOptions) -> Survey:
    from_matlab = path.suffix.lower() == ".mat"
    if misplaced := options.given(TABLE_ONLY):
        raise InputError(f"{misplaced[0]} is a setting for tables, not for a {path.suffix.lower()} file.")
    stored = _read_stored(path)
    require_version(path, np.asarray(stored.pop("format_version", FORMAT_VERSION)).flat[0], FORMAT_VERSION)
    own_model = _pop_model(stored, options)
    name = _gain_name(stored, options)
    kind = options.values or next((kind for kind in KINDS if kind == name), "gain")
    values: Arrays = {
        key: as_array(key, stored[key]) for key in KEYS if key not in ("gain", name) and stored.get(key) is not None
    }
    noise_w = (values | options.scalars).get("noise_w")
    gain = linear_gains(name, stored[name], kind, options, noise_w is None or in_watts(np.max(noise_w, initial=0)))
    shape, axes = gain.shape, stored_axes(name, gain.shape, options, from_matlab)
    if from_matlab and not options.axes and _has_matlab_snapshots(shape, values):
        axes = ("snapshots", "users", "aps", "channels")
    values["gain"] = on_channels(in_order(gain, axes), options.channels)
    if options.given(WEIGHTED_SCORE_KEYS):  # to set one is to ask for the weighted score
        values.pop("proportional_fair", None)
        stored.pop("proportional_fair", None)
    in_file, model = set(values), options.model or own_model or "paper"
    values = (_from_matlab(values) if from_matlab else values) | options.scalars | {"model": model}
    stacked = values["gain"].ndim == 4
    snapshots = _unstack(values) if stacked else [Snapshot.from_dict(values)]
    first, origin = snapshots[0], int(from_matlab)
    if kind == "gain" and in_watts(first.noise_w):
        refuse_losses_as_gains(first.gain)
    _refuse_counting_from_one(first)

    form = "linear gains" if kind == "gain" else kind
    notes = [f"Read {counted(len(snapshots), 'snapshot')} of {sizes(first)}, with {form}."]
    if len(stored) == 1 or name != "gain" or len(shape) < 3 or options.axes:
        taken = f"abs({name})**2" if options.square else name
        remedy = "" if options.axes else " For another order, name the axes with --set axes=NAME,NAME"
        order = ", ".join("APs" if axis == "aps" else axis for axis in axes)
        notes.append(f"Took {taken}, of shape {list(shape)}, as [{order}].{remedy}")
    if ignored := [key for key in stored if key not in in_file and key != name and stored[key] is not None]:
        notes.append(f"Ignored the arrays {listed(ignored, 20)}.")
    names = [indices(first.users, origin)] * len(snapshots)
    notes += [*radio_notes(first, model, in_file, options), *unservable_notes(snapshots, names)]
    snapshot_names = indices(len(snapshots), origin) if stacked else None
    return Survey(snapshots, notes, snapshot_names, names, indices(first.aps, origin), indices(first.channels, origin))


def _pop_model(stored: Arrays, options: ReadOptions) -> str | None:
    """The model that the file names. Beside the option `array`, a variable that names none is someone else's."""
    value = stored.get("model")
    text = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    if isinstance(text, str) and text.strip().lower() in MODELS:
        del stored["model"]
        return text.strip().lower()
    if "model" in stored and len(stored) > 1 and options.array is None:
        remedy = "add --set array=gain" if "gain" in stored else "say which array is the gain, with --set array=NAME"
        raise InputError(f"its model must be the text {' or '.join(MODELS)}. If it is something else, {remedy}")
    return None


def _gain_name(stored: Arrays, options: ReadOptions) -> str:
    """The array that the option names, or 'gain', or the only one that is no snapshot key."""
    if options.array is not None:
        if stored.get(_key(options.array)) is None:
            raise InputError(f"it has no array {options.array!r}, only {listed(list(stored), 20)}.")
        return _key(options.array)
    strangers = [key for key in stored if key not in KEYS]
    if not strangers and stored.get("gain") is None:
        raise InputError("it has no 'gain', of shape [users, APs, channels].")
    if not strangers:
        return "gain"
    if len(stored) == 1:
        return strangers[0]
    if "gain" in stored:
        close = difflib.get_close_matches(strangers[0].lower(), KEYS, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "to leave it out, add --set array=gain"
        raise InputError(f"Unknown snapshot key {strangers[0]!r}: {hint}")
    tables = [key for key in strangers if isinstance(stored[key], list) or np.squeeze(stored[key]).ndim > 1]
    raise InputError(
        f"it has no 'gain', but has {listed(list(stored), 20)}: say which is the gain, with "
        + advice("array", tables[0] if len(tables) == 1 else "NAME")
    )


def _read_stored(path: Path) -> Arrays:
    suffix = path.suffix.lower()
    try:
        return {".npz": _read_npz, ".npy": _read_npy, ".mat": _read_mat, ".json": _read_json}[suffix](path)
    except InputError:
        raise
    except (
        ValueError,
        TypeError,
        IndexError,
        OSError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"it can't be read as {suffix} ({error}).") from None


def require_unpacked_size(path: Path, limit_bytes: int) -> None:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > limit_bytes:
            raise InputError(f"it unpacks to {size:,} bytes, and the limit is {limit_bytes:,}.")


def _key(name: str) -> str:
    """Letter case doesn't count in our own keys, but H and h are two variables."""
    return name.strip().lower() if name.strip().lower() in (*KEYS, *KINDS, "model", "format_version") else name.strip()


def _by_key(pairs: Iterable[tuple[str, Any]]) -> Arrays:
    values: Arrays = {}
    for name, value in pairs:
        if (key := _key(name)) in values:
            raise InputError(f"it has the key {key!r} twice.")
        values[key] = value
    return values


def _read_npz(path: Path) -> Arrays:
    require_unpacked_size(path, MAX_UNPACKED_BYTES)
    with np.load(path, allow_pickle=False) as archive:
        return _by_key(archive.items())


def _read_npy(path: Path) -> Arrays:
    if (size := path.stat().st_size) > MAX_UNPACKED_BYTES:
        raise InputError(f"it has {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}.")
    # Mapping it checks the size that its header claims against the file's, before any memory is spent.
    return {"the array": np.array(np.lib.format.open_memmap(path, mode="r"))}


def _read_json(path: Path) -> Arrays:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"it is over {MAX_JSON_BYTES:,} bytes, the limit for JSON: use .npz.")
    values = json.loads(path.read_bytes(), object_pairs_hook=_by_key)
    if isinstance(values, list):
        return {"the array": values}
    if not isinstance(values, dict):
        raise InputError("it must hold one JSON object, with the key 'gain'.")
    return values


def _read_mat(path: Path) -> Arrays:
    import scipy.io

    try:
        variables = scipy.io.whosmat(path)
    except (NotImplementedError, scipy.io.matlab.MatReadError):
        raise InputError("it is damaged or in MATLAB's -v7.3 format: save it with -v7.") from None
    is_plain = {name: kind not in ("struct", "cell", "sparse", "object") for name, _, kind in variables}
    needed = [(name, kind) for name, _, kind in variables if name.lower() in KEYS or not any(is_plain.values())]
    if unreadable := [f"{name} is a {kind}" for name, kind in needed if not is_plain[name]]:
        raise InputError(f"{unreadable[0]}: save each key as a full numeric array, as save(file, '-struct', ...) does.")
    if (entries := sum(math.prod(map(int, shape)) for _, shape, _ in variables)) * 8 > MAX_UNPACKED_BYTES:
        raise InputError(f"it has {entries:,} entries, and the limit is {MAX_UNPACKED_BYTES // 8:,}.")
    loaded = scipy.io.loadmat(path, variable_names=[name for name, plain in is_plain.items() if plain])
    return _by_key((name, loaded.get(name)) for name in is_plain if not name.startswith("__"))


def _has_matlab_snapshots(shape: tuple[int, ...], values: Arrays) -> bool:
    """MATLAB drops trailing axes of length 1, so only a [snapshots, users] matrix beside the gain can tell."""
    by_user = [values[key] for key in ("serving_ap", "cache_weight") if key in values]
    return any(array.shape == shape[:2] and min(array.shape) > 1 for array in by_user)


def _from_matlab(values: Arrays) -> Arrays:
    """MATLAB has no scalars or plain vectors, drops trailing axes of length 1, and counts from 1."""
    gain = values["gain"]
    stacked = gain.ndim == 4
    shaped = {"gain": gain}
    for key, array in values.items():
        if key == "external_w":
            shapes = ((*gain.shape[:-2], gain.shape[-1]), (gain.shape[-3], gain.shape[-1]))
            fitting = (shape for shape in shapes if [n for n in shape if n > 1] == [n for n in array.shape if n > 1])
            shaped[key] = array.reshape(next(fitting, array.squeeze().shape))
        elif key != "gain":
            shaped[key] = array if stacked and array.shape == gain.shape[:2] and key in _AXES else array.squeeze()
    if "serving_ap" in shaped:
        if (shaped["serving_ap"] < 1).any():
            raise InputError("serving_ap has a value under 1, but in a .mat file APs count from 1.")
        shaped["serving_ap"] = shaped["serving_ap"] - 1.0
    return shaped


def _unstack(values: Arrays) -> list[Snapshot]:
    count = len(values["gain"])
    if not 0 < count <= MAX_SNAPSHOTS or values["gain"].size > MAX_LINKS:
        raise InputError(
            f"it must hold from 1 to {MAX_SNAPSHOTS:,} snapshots, with at most {MAX_LINKS:,} gains in all."
        )
    stacked = [key for key, axes in _AXES.items() if key in values and values[key].ndim > axes]
    if misfit := next((key for key in stacked if len(values[key]) != count), None):
        raise InputError(f"{misfit} has shape {list(values[misfit].shape)}, but gain has {count} snapshots.")
    snapshots = []
    for i in range(count):
        try:
            snapshots.append(Snapshot.from_dict(values | {key: values[key][i] for key in stacked}))
        except InputError as error:
            raise InputError(f"in snapshot {i}, {error}") from None
    return snapshots


def _refuse_counting_from_one(snapshot: Snapshot) -> None:
    """If the last AP has no users, counting from 1 passes every check of range."""
    ap = snapshot.serving_ap
    several = snapshot.users >= 8 and 0 < ap.min() < ap.max()
    if several and np.mean(snapshot.gain.mean(axis=2).argmax(axis=1) == ap - 1) >= 0.75:
        raise InputError("serving_ap is 1 above the strongest AP for most users: it must count from 0.")
