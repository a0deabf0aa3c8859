"""The names of what the paper's agent sees of one channel, for the user whose turn it is.

`assign_episode.py` computes them. A *quality* is half the logarithm of the SINR that a user would have alone on the
channel, with an even share of its AP's power. Users who are still to be placed are *waiting*.
"""

SEEN = (
    "has_room",
    "quality",
    "below_best",  # of this user's qualities on the channels with room
    "above_mean",  # of those
    "weight",
    "floor_sinr",
    # The assignment so far.
    "empty",
    "last_seat",
    "short_of_users",
    "head_quality",  # of the strongest user on the channel
    "head_weight",
    "weakest_quality",
    "lead_over_head",
    # The waiting users' qualities on the channel.
    "best_waiting",
    "second_waiting",
    "worst_waiting",
    "next_waiting",  # of the user whose turn comes next
    "last_waiting",  # of the last, who has to take what is left
    "second_last_waiting",
    "lead_over_waiting",
    "rival_weight",  # of the best waiting user
    "rival_elsewhere",  # that user's largest lead over everyone else on another channel
    # The cell.
    "waiting_share",
    "room_share",
    "load",
)
# For the critic alone: means over the cell's channels.
OVERALL = ("rate_of_heads", "rate_in_reach", "rate_of_seconds", "noise_of_the_weak", "noise_of_waiting")

FEATURES = SEEN + OVERALL
