"""The names of what the policy sees of one AP's channel. `price_observation.py` computes them.

Powers, prices and noises enter as logarithms, in the solver's units. This module needs no numba, so that the
parameter server can size the networks from it.
"""

# What an AP knows from its own state and its own users' reports.
LOCAL = (
    "empty",
    "users",
    "power",
    "floor_share",  # of the power, spent on meeting floors
    "value",
    "price",
    "charge",
    "budget_price",
    "best_noise",
    "second_noise",
    "weakest_noise",  # among the users on the channel
    "waiting_noise",  # the best among the cell's unserved users
    "relative_noise",  # best_noise less its mean over the cell's channels
    "interference_share",  # of the best user's noise, from other APs
    "heard",  # how loudly the cell's users hear other APs
    "waiting_share",
    "load",
    "budget_spent",
    "open_share",
    "floor_sinr",
    "outage_penalty",
    "min_users",
    "max_users",
    "time_left",
)
# What it takes other cells' measurements to know.
SHARED = (
    "harm",  # of one more unit of power
    "harm_share",  # of the whole price, the budget's included
    "relative_harm",
    "harm_done",  # by all of the channel's power
    "harm_ahead",  # for each unit of a large rise
    "net_value",
    "best_cost",  # best_noise at the whole price
    "relief",  # how much better the channel would be for other cells' users without this AP
    "exposure",  # and how much worse with more of its power
    "blocking",  # exposure of the unserved users alone
    "neighbour_power",
    "neighbour_empty",
    "neighbour_price",
    "neighbour_charge",
)
# For the critic alone, and the spread of the action's noise.
OVERALL = ("cells", "channels", "unserved", "behind_best", "score", "step_in_lap", "log_std")

FEATURES = LOCAL + SHARED + OVERALL
ACTIONS = ("log_price", "charge")


def seen_in(view: str) -> tuple[str, ...]:
    return LOCAL + SHARED if view == "network" else LOCAL
