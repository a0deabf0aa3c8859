"""The settings of the radio tasks that say nothing about the network itself."""

from typing import Literal

from pydantic import BaseModel, Field


class Variety(BaseModel, frozen=True):
    """On what a radio task trains."""

    variety: Literal["workers", "wide", "off"] = Field(
        "workers", description="Each worker but the first varies the scenario; or all draw from a wide mix; or none."
    )


class Agency(Variety, frozen=True):
    """And how the price policy acts."""

    view: Literal["network", "local"] = Field(
        "network", description="An AP sees the harm it does to other cells, or only what its own users report."
    )
    laps: int = Field(12, ge=1, le=1000, description="Turns of each AP in a training episode.")
    allocation_laps: int = Field(32, ge=1, le=1000, description="Turns of each AP when the policy allocates.")
