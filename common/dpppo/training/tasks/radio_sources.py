"""Where the radio task's snapshots come from: the simulator, or the user's own data."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from dpppo.core.errors import InputError
from dpppo.core.seeds import Stream, generator
from dpppo.evaluation.scenarios import read_options, simulated_cases
from dpppo.radio import holdout, snapshot_sets, variants
from dpppo.radio.cases import Cases
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import draw
from dpppo.radio.snapshot import Snapshot

if TYPE_CHECKING:
    from dpppo.training.run_folder import RunFolder

Draw = Callable[[int], list[Snapshot]]
LINKS_TO_JUDGE = 1_000_000  # a large network is its own sample, so it is judged on fewer snapshots


class Source(Protocol):
    def __init__(self, values: dict[str, Any], seed: int) -> None: ...

    def prepare(self, folder: RunFolder) -> None: ...

    def training_draw(self, variety: str, variant: int, rng: np.random.Generator, data: bytes) -> tuple[Draw, int]:
        """A way to draw n snapshots, and the best n."""

    def unseen(self, most: int, stream: Stream, folder: RunFolder) -> Cases:
        """Snapshots that training never sees."""


def _affordable(most: int, links: int) -> int:
    return min(most, max(3, LINKS_TO_JUDGE * most // 48 // links))


class Simulated:
    def __init__(self, values: dict[str, Any], seed: int) -> None:
        self.scenario, self._seed = Scenario.model_validate(values), seed

    def prepare(self, folder: RunFolder) -> None:
        pass

    def training_draw(self, variety: str, variant: int, rng: np.random.Generator, data: bytes) -> tuple[Draw, int]:
        own = self.scenario
        if variety == "workers" and variant:
            own = variants.vary(own, generator(self._seed, Stream.VARIANT, variant))

        def draw_group(count: int) -> list[Snapshot]:
            scenario = variants.wide(rng) if variety == "wide" else variants.patch(own, rng)
            return [draw(scenario, rng) for _ in range(count)]

        every_ap_has_users = own.association == "dropped" and not (own.small_cells or own.choose_ap)
        one_size = variety != "wide" and every_ap_has_users and own.sites_m is None
        return draw_group, 64 if one_size else 4

    def unseen(self, most: int, stream: Stream, folder: RunFolder) -> Cases:
        independent = self.scenario.model_copy(update={"slots": 1})
        return simulated_cases(independent, _affordable(most, independent.links), generator(self._seed, stream))


class Measured:
    def __init__(self, values: dict[str, Any], seed: int) -> None:
        self._values, self._seed = values, seed

    def prepare(self, folder: RunFolder) -> None:
        from dpppo.files import read_survey
        from dpppo.rpc.wire import MAX_DATA_BYTES

        if not folder.training_data.exists():
            survey = read_survey(Path(self._values["data"]), read_options(self._values))
            training, held_out, how = holdout.split(survey.snapshots, generator(self._seed, Stream.SPLIT))
            if (size := snapshot_sets.stored_bytes(training)) > MAX_DATA_BYTES:
                raise InputError(f"The part to train on takes {size:,} bytes, and the limit is {MAX_DATA_BYTES:,}.")
            snapshot_sets.save(folder.held_out_data, held_out, [*survey.notes, how])
            snapshot_sets.save(folder.training_data, training, [])

    def training_draw(self, variety: str, variant: int, rng: np.random.Generator, data: bytes) -> tuple[Draw, int]:
        snapshots = snapshot_sets.from_bytes(data)

        def draw_group(count: int) -> list[Snapshot]:
            chosen = [snapshots[i] for i in rng.integers(len(snapshots), size=count)]
            return chosen if variety == "off" else holdout.thinned(chosen, rng.uniform(0.6, 1.1), rng)

        return draw_group, 4

    def unseen(self, most: int, stream: Stream, folder: RunFolder) -> Cases:
        snapshots, notes = snapshot_sets.load(folder.held_out_data)
        return Cases(snapshots[: _affordable(most, snapshots[0].gain.size)], notes)
