"""What the simulator draws from. The defaults are the `hetnet` preset."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dpppo.radio.models import model_defaults
from dpppo.radio.snapshot import MAX_LINKS
from dpppo.settings.fields import Listed
from dpppo.settings.models import MODEL_KEYS, MODELS, WEIGHTED_SCORE_KEYS, Model, model_name

PathLoss = Literal["exponent", "uma", "umi"]
Powers = Annotated[
    tuple[Annotated[float, Field(gt=0)], ...],
    Listed,
    BeforeValidator(lambda value: [value] if isinstance(value, int | float) else value),
]
_NONE_IS_UNSET = {*MODEL_KEYS, *WEIGHTED_SCORE_KEYS} - {"max_sinr_db"}


def thermal_noise_w(bandwidth_hz: float, noise_figure_db: float) -> float:
    return bandwidth_hz * 10 ** ((-174 + noise_figure_db - 30) / 10)


class Scenario(BaseModel):
    """A distribution over snapshots. The keys that `model` decides are declared at the paper's values."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    aps: int = Field(7, ge=1, le=10_000, description="APs, small cells apart. With sites, those nearest the centre.")
    layout: Literal["hexagonal", "random"] = Field(
        "hexagonal", description="APs on a grid, or scattered anew for each drop at the same density."
    )
    ap_spacing_m: float = Field(800.0, gt=0, le=1e6, description="Distance between neighbouring APs on the grid.")
    sites_m: tuple[tuple[float, float], ...] | None = Field(
        None, description="Real AP positions as [x, y] pairs, in place of a layout. `sites` reads them from a file."
    )
    users_per_ap: int = Field(10, ge=1, description="Mean number of users dropped around an AP.")
    load_spread: float = Field(
        0.0, ge=0, le=3, description="Log-normal σ of the APs' shares of the users. At 0 all APs have the same number."
    )
    min_distance_m: float = Field(60.0, gt=0, description="Users are dropped at least this far from that AP.")
    max_distance_m: float = Field(400.0, gt=0, le=1e6, description="And at most this far, uniform by area.")
    association: Literal["dropped", "strongest"] = Field(
        "dropped",
        description="A user takes the strongest, before fading, of its own AP and that one's small cells, or of all.",
    )
    hot_spots: int = Field(0, ge=0, le=100, description="Crowds of users around each AP.")
    hot_spot_share: float = Field(0.67, ge=0, le=1, description="The share of the users who are in them, on average.")
    hot_spot_radius_m: float = Field(40.0, gt=0, le=1e6, description="A crowd is uniform within this radius.")
    small_cells: int = Field(0, ge=0, le=100, description="Around each AP, their macro. The first stand in hot spots.")
    small_cell_power_w: Powers = Field((1.0,), description="Their budget, or a list that an AP's take in turn.")
    channels: int = Field(5, ge=1, le=10_000, description="Channels, shared by all APs.")
    path_loss: PathLoss = Field(
        "exponent", description="A power law, or 3GPP TR 38.901 urban macro or urban micro (street canyon)."
    )
    small_cell_path_loss: PathLoss | None = Field(None, description="Unset: umi, or the power law if the APs have it.")
    ap_height_m: float | None = Field(None, ge=2, le=300, description="For TR 38.901. Unset: uma's 25, or umi's 10.")
    small_cell_height_m: float | None = Field(None, ge=2, le=300, description="Likewise, for small cells.")
    path_loss_exponent: float = Field(2.0, ge=1, le=8, description="gain = max(d, min_distance_m) ^ −exponent.")
    carrier_ghz: float = Field(3.5, ge=0.5, le=100, description="For TR 38.901, and for the Doppler shift.")
    line_of_sight: Literal["random", "always", "never"] = Field(
        "random", description="For TR 38.901. `random` follows its probability by distance."
    )
    shadowing_db: float | None = Field(
        None, ge=0, le=30, description="σ of log-normal shadowing. Unset: TR 38.901's own, or 0 with a power law."
    )
    fading: Literal["rayleigh", "off"] = Field("rayleigh", description="Independent for each link and channel.")
    slots: int = Field(1, ge=1, description="Snapshots in a row that are time slots of one drop of users.")
    slot_s: float = Field(1e-3, gt=0, le=3600, description="Length of a slot.")
    speed_m_s: float = Field(1.0, ge=0, le=200, description="Users move straight on, and turn back at the edge.")
    hpn_power_w: float = Field(40.0, ge=0, description="The high-power node's power, spread evenly over the channels.")
    hpn_distance_m: float = Field(2000.0, ge=0, description="Its distance from the centre.")
    pages: int = Field(100, ge=1, le=10**7, description="Pages that users request.")
    zipf_exponent: float = Field(0.8, ge=0, le=10, description="Skew of the pages' popularity.")
    cached_pages: int = Field(20, ge=0, description="Each AP caches this many of the most popular pages.")
    cache_gain: float = Field(0.5, ge=0, le=1, description="ν in cache_weight = 1 + ν·popularity·cached.")
    priority_share: float = Field(0.25, ge=0, le=1, description="The share of the users that the next two apply to.")
    priority_rate_bps: float = Field(0.0, ge=0, description="Their guaranteed rate, if above min_rate_bps.")
    priority_weight: float = Field(1.0, ge=1e-6, le=1e6, description="Multiplies their weight in the score.")

    model: Model = Field("paper", description="paper or practical: it sets the next nine, unless you do.")
    multi_channel: bool = Field(False, description="A user may hold any number of its AP's channels.")
    choose_ap: bool = Field(False, description="The allocator picks each user's AP.")
    proportional_fair: bool = Field(False, description="The score is the users' fair mean rate.")
    link_efficiency: float = Field(1.0, ge=1e-3, le=1, description="The share of Shannon's rate that a modem gets.")
    min_sinr_db: float = Field(0.0, ge=-200, le=200, description="A signal under this SINR earns nothing.")
    max_sinr_db: float | None = Field(None, description="It earns no more over this one. `none` lifts the limit.")
    sic_residual: float = Field(0.0, ge=0, le=1, description="The share of a cancelled signal that remains.")
    margin_db: float = Field(0.0, ge=0, le=200, description="Plan as if every channel were this much worse.")
    max_users_per_channel: int = Field(4, ge=1, description="Most users on a channel: the depth of SIC.")

    noise_w: float | None = Field(None, gt=0, description="Noise in one channel. Unset: by noise_figure_db, or 1e-13.")
    noise_figure_db: float | None = Field(None, ge=0, le=50, description="Noise is −174 dBm/Hz plus this.")
    channel_bandwidth_hz: float = Field(50e3, gt=0, description="B₀.")
    ap_power_w: float = Field(12.0, gt=0, description="An AP's budget over all its channels.")
    user_power_w: float | None = Field(None, gt=0, description="Cap for one user.")
    min_rate_bps: float = Field(0.0, ge=0, description="Every user's guaranteed rate.")
    min_users_per_channel: int = Field(2, ge=1, description="Fewest on a channel in use, without multi_channel.")
    sum_weight: float = Field(1.0, ge=0, description="Weight of the sum rate in the score.")
    fairness_weight: float = Field(1.0, ge=0, description="Weight of the minimum rate in the score.")
    outage_penalty: float = Field(3.0, ge=0, description="bit/s/Hz charged for each unserved user.")

    @property
    def users(self) -> int:
        return self.aps * self.users_per_ap

    @property
    def all_aps(self) -> int:
        """Small cells included."""
        return self.aps * (1 + self.small_cells)

    @property
    def links(self) -> int:
        return self.users * self.all_aps * self.channels

    @property
    def channel_noise_w(self) -> float:
        if self.noise_w is None and self.noise_figure_db is not None:
            return thermal_noise_w(self.channel_bandwidth_hz, self.noise_figure_db)
        return self.noise_w or 1e-13

    @model_validator(mode="before")
    @classmethod
    def _with_its_models_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in values.items() if value is not None or key not in _NONE_IS_UNSET}
        model = model_name(given.get("model"))
        return (model_defaults(model, given) if model in MODELS else {}) | given | {"model": model}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_distance_m > self.max_distance_m:
            raise ValueError("min_distance_m is above max_distance_m")
        if self.hot_spots and 2 * self.hot_spot_radius_m > self.max_distance_m - self.min_distance_m:
            raise ValueError("a hot spot of hot_spot_radius_m doesn't fit between min_distance_m and max_distance_m")
        if not self.small_cell_power_w:
            raise ValueError("small_cell_power_w is empty")
        if self.max_sinr_db is not None and self.max_sinr_db < self.min_sinr_db:
            raise ValueError("max_sinr_db is under min_sinr_db")
        if self.min_users_per_channel > self.max_users_per_channel and not self.multi_channel:
            raise ValueError("min_users_per_channel is above max_users_per_channel")
        if self.sum_weight == self.fairness_weight == 0:
            raise ValueError("sum_weight and fairness_weight are both 0")
        if self.sites_m is not None and self.aps > len(self.sites_m):
            raise ValueError(f"aps is {self.aps}, but there are only {len(self.sites_m)} sites")
        if self.links > MAX_LINKS:
            raise ValueError(f"users × aps × channels is {self.links:,}, and the limit is {MAX_LINKS:,}")
        return self
