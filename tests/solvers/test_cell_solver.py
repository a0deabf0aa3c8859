import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

import dpppo
from dpppo import InputError, Snapshot
from dpppo.solvers.baselines.oma import oma
from support.networks import random_snapshot

SOLVERS = ("optimal", "jra", "search", "policy")


def three_pairs(**rules):
    gain = np.zeros((6, 1, 3))
    gain[np.arange(6), 0, [0, 1, 2] * 2] = [100, 40, 8, 10, 5, 2]
    return Snapshot(gain, noise_w=1, channel_bandwidth_hz=1, ap_power_w=6, outage_penalty=100, **rules)


@pytest.mark.parametrize("method", SOLVERS)
def test_known_best_sum_rate(method):
    result = dpppo.allocate(three_pairs(min_rate_bps=2, fairness_weight=0), method)
    assert result.served.all() and result.sum_rate_bps == pytest.approx(16.292781749, abs=1e-8)


@pytest.mark.parametrize("method", SOLVERS)
def test_known_best_minimum_rate(method):
    result = dpppo.allocate(three_pairs(sum_weight=0), method)
    assert result.served.all() and result.min_rate_bps == pytest.approx(2.268761, abs=1e-6)


def slsqp_score(s, channel, rng):
    """The best of several starts, with everyone served on the given channels."""
    g = s.gain[np.arange(s.users), 0, channel] / s.noise_w
    stronger = (channel[:, None] == channel) & (g[:, None] < g)

    def utility(x):
        return s.cache_weight * np.log2(1 + x[1:] * g / (1 + g * (stronger @ x[1:])))

    def slack(x):
        floors = s.cache_weight * np.log2(1 + s.floor_sinr)
        return np.r_[utility(x) - floors, utility(x) - x[0], s.ap_power_w - x[1:].sum()]

    def loss(x):
        return -s.sum_weight * utility(x).sum() - s.fairness_weight * x[0]

    bounds = [(0, None)] + [(0, min(s.user_power_w, 12))] * s.users
    fits = [
        minimize(
            loss,
            rng.random(s.users + 1),
            method="SLSQP",
            bounds=bounds,
            constraints={"type": "ineq", "fun": slack},
            tol=1e-11,
        )
        for _ in range(4)
    ]
    return max((-fit.fun for fit in fits if slack(fit.x).min() > -1e-8), default=None)


@pytest.mark.parametrize(
    ("weights", "capped", "floors", "objective"),
    list(itertools.product((0, 1), (0, 1), (0, 1), ((1, 0), (0, 1), (1, 1)))),
)
def test_powers_are_as_good_as_scipys(weights, capped, floors, objective):
    rng, compared = np.random.default_rng(3), 0
    for _ in range(6):
        channel, gain = np.array([0, 0, 0, 1, 1]), np.zeros((5, 1, 2))
        gain[np.arange(5), 0, channel] = 10 ** rng.uniform(0.3, 2.5, 5)
        s = Snapshot(
            gain,
            noise_w=1,
            channel_bandwidth_hz=1,
            outage_penalty=1000,
            min_sinr_db=-6,
            cache_weight=1 + weights * rng.random(5),
            user_power_w=rng.uniform(1, 4) if capped else None,
            min_rate_bps=floors * rng.uniform(0, 1.2, 5),
            sum_weight=objective[0],
            fairness_weight=objective[1],
        )
        if (best := slsqp_score(s, channel, rng)) is not None:
            compared += 1
            proven = not capped or objective == (0, 1) or (objective == (1, 0) and not weights)
            for method in ("optimal", "jra"):
                assert dpppo.allocate(s, method).score_bps >= best * (1 - (1e-6 if proven else 0.015))
    assert compared >= 4


def test_no_method_beats_optimal_and_the_solver_comes_close():
    rng, gaps = np.random.default_rng(1), []
    for _ in range(120):
        s = random_snapshot(rng, aps=1, users=rng.integers(1, 7), channels=rng.integers(1, 4), user_power_w=None)
        best = dpppo.allocate(s, "optimal").score_bps
        scores = {
            method: dpppo.allocate(s, method).score_bps for method in ("jra", "search", "policy", "greedy", "random")
        }
        assert max(scores.values()) <= best + 1e-6 * abs(best) + 1e-3
        gaps.append((best - scores["search"]) / max(abs(best), s.channel_bandwidth_hz))
    assert np.median(gaps) < 1e-6 and np.mean(gaps) < 0.01


@pytest.mark.parametrize(("preset", "cause"), [("hetnet", "one cell"), ("paper", "assignments")])
def test_optimal_refuses_what_it_cannot_finish(preset, cause):
    with pytest.raises(InputError, match=cause):
        dpppo.allocate(dpppo.simulate(preset)[0], "optimal")


def test_oma_shares_and_powers_are_as_good_as_scipys():
    s = three_pairs(min_rate_bps=1.5, fairness_weight=0, cache_weight=[1, 1.2, 1, 1.1, 1, 1])
    g = s.gain.max(axis=(1, 2))

    def rates(x):
        shares = np.r_[x[6:], 1 - x[6:]]
        return shares * np.log2(1 + x[:6] * g / shares)

    slack = {"type": "ineq", "fun": lambda x: np.r_[rates(x) - 1.5, 6 - x[:6].sum()]}
    fit = minimize(
        lambda x: -s.cache_weight @ rates(x),
        np.full(9, 0.5),
        bounds=[(0, 6)] * 6 + [(0.01, 0.99)] * 3,
        constraints=slack,
        tol=1e-12,
    )
    result = oma(s)
    assert result.score_bps == pytest.approx(-fit.fun, rel=1e-5)
    assert result.score_bps < dpppo.allocate(s, "optimal").score_bps


def test_oma_keeps_to_the_caps_and_floors():
    rng = np.random.default_rng(2)
    for _ in range(40):
        s = random_snapshot(rng)
        result = oma(s)
        dpppo.score(s, result.channel, result.power_w)
        assert result.served[result.power_w > 0].all()
        assert (
            result.rate_bps >= result.served * s.channel_bandwidth_hz * np.log2(1 + s.floor_sinr) * (1 - 1e-5)
        ).all()
