"""Splits the user's data into a part to train on and a part to be judged on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dpppo.core.arrays import Ints
from dpppo.core.errors import InputError
from dpppo.radio.snapshot import Snapshot

HELD_OUT_SHARE = 0.25
PLACES = 16
_BY_USER = ("gain", "serving_ap", "external_w", "cache_weight", "min_rate_bps")


def split(snapshots: Sequence[Snapshot], rng: np.random.Generator) -> tuple[list[Snapshot], list[Snapshot], str]:
    """The training part, the held-out part, and a sentence on how they were split."""
    if not all(snapshot.can_send for snapshot in snapshots):
        raise InputError("In a snapshot of this data no user's AP has any power, which leaves nothing to learn.")
    if len(snapshots) > 1:  # the last ones, since neighbours in time may be alike
        held = max(1, round(HELD_OUT_SHARE * len(snapshots)))
        how = f"Judged on the last {held} of {len(snapshots)} snapshots, which training never saw."
        return list(snapshots[:-held]), list(snapshots[-held:]), how
    (whole,) = snapshots
    place = places(whole, rng)
    names = np.unique(place)
    if len(names) < 2:
        raise InputError("Training needs two snapshots, or users in two places, so that some can be held back.")
    held_out = np.isin(place, rng.permutation(names)[: max(1, round(HELD_OUT_SHARE * len(names)))])
    how = (
        f"Judged on {held_out.sum()} of {whole.users} users, in places that training never saw. At so light a load the "
        "methods differ less: `dpppo evaluate FILE --policy RUN` takes all users, those trained on too."
    )
    return [only(whole, np.flatnonzero(~held_out))], [only(whole, np.flatnonzero(held_out))], how


def places(snapshot: Snapshot, rng: np.random.Generator) -> Ints:
    """A label for each user. Users who hear the APs alike share one, so repeated readings stay on one side."""
    from scipy.cluster import hierarchy, vq

    heard = snapshot.gain.mean(axis=2)
    if snapshot.users < 2 or not heard.any():
        return np.zeros(snapshot.users, np.int64)
    prints = np.log10(np.maximum(heard, heard[heard > 0].min()))
    sample = np.sort(rng.permutation(snapshot.users)[:3000])  # clustering is quadratic. The rest join their nearest.
    labels = hierarchy.fcluster(hierarchy.linkage(prints[sample], "ward"), PLACES, "maxclust")
    return np.asarray(labels, np.int64)[vq.vq(prints, prints[sample])[0]]


def only(snapshot: Snapshot, users: Ints) -> Snapshot:
    """Those users, and the APs that may serve them. The other APs would be silent."""
    aps = np.arange(snapshot.aps) if snapshot.choose_ap else np.unique(snapshot.serving_ap[users])
    kept = {key: getattr(snapshot, key)[users] for key in _BY_USER}
    kept |= {
        "gain": snapshot.gain[np.ix_(users, aps)],
        "serving_ap": np.searchsorted(aps, snapshot.serving_ap[users]),
        "ap_power_w": snapshot.ap_power_w[aps],
    }
    return snapshot.replace(**kept)


def thinned(snapshots: Sequence[Snapshot], share: float, rng: np.random.Generator) -> list[Snapshot]:
    """Each snapshot with a random `share` of each AP's users, so that even one survey gives many networks."""
    result = []
    for snapshot in snapshots:
        order = np.lexsort((rng.random(snapshot.users), snapshot.serving_ap))
        ap = snapshot.serving_ap[order]
        rank = np.arange(snapshot.users) - np.searchsorted(ap, ap)
        result.append(only(snapshot, np.sort(order[rank < share * np.bincount(ap)[ap]])))
    return result
