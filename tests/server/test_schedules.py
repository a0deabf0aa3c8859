"""The barrier and the quorum under thousands of random schedules, on a fake clock."""

import math
import random

import pytest

from dpppo.rpc.wire import Tag
from dpppo_server.barrier import Barrier
from dpppo_server.quorum import Quorum

TIMEOUT = 10


def simulate(rng):
    """Messages are delayed, repeated, reordered and left over from another server. Workers join, die and freeze."""
    now, percent = 0, rng.choice([1, 34, 60, 99, 100])
    barrier, quorum = Barrier(TIMEOUT, lambda: now), Quorum(percent)
    live, frozen, applied, joined = set(), set(), set(), 0
    in_flight = [(worker, Tag(0, 1, step)) for worker in range(4) for step in range(3)]
    for iteration in range(1, 5):
        while len(live) < 1 or rng.random() < 0.5:
            live.add(joined := joined + 1)
        members = set(live)
        for step in range(3):
            tag, opened, finished, broadcasts = Tag(1, iteration, step), now, set(), []
            members &= live
            barrier.open(tag, members)
            if step == 0:
                quorum.open(tag, members)
            owing = set(members)
            while not barrier.complete:
                now += 1
                assert now - opened <= TIMEOUT + 1, "deadlock"
                for worker in sorted(live - frozen):
                    if rng.random() < 0.02:
                        frozen.add(worker)
                    elif worker in owing and rng.random() < 0.5:
                        owing.remove(worker)
                        in_flight += [(worker, tag)] * rng.choice([1, 1, 2])
                rng.shuffle(in_flight)
                events = [("arrive", in_flight.pop()) for _ in range(rng.randint(0, len(in_flight)))]
                events += [
                    ("leave", worker)
                    for worker in {*barrier.overdue(), *(w for w in sorted(live) if rng.random() < 0.02)}
                ]
                for kind, what in events:
                    if kind == "leave":
                        live.remove(what)
                        barrier.leave(what)
                        broadcasts.append(quorum.leave(what))
                    else:
                        barrier.arrive(*what, answer=what)
                        broadcasts.append(quorum.finish(*what))
                        finished |= {what[0]} if what[1] == tag else set()
                    due = 0 < len(finished & members & live) >= math.ceil(percent * len(members & live) / 100)
                    if step == 0 and not any(broadcasts[:-1]):
                        assert broadcasts[-1] == (tag if due else None)
            assert sum(map(bool, broadcasts)) <= (step == 0)
            assert members & live <= barrier.answers.keys() <= members
            for worker, answer in barrier.answers.items():
                assert answer == (worker, tag), "applied to the wrong step"
                assert answer not in applied, "applied twice"
                applied.add(answer)
    return len(applied)


def test_no_deadlock_and_no_gradient_applied_twice_or_to_the_wrong_step():
    assert sum(simulate(random.Random(seed)) for seed in range(3000)) > 30_000


@pytest.mark.parametrize(
    ("percent", "workers", "needed"), [(60, 5, 3), (60, 40, 24), (60, 2, 2), (100, 7, 7), (1, 3, 1)]
)
def test_the_quorum_is_the_ceiling_of_the_share(percent, workers, needed):
    quorum, tag = Quorum(percent), Tag(1, 1, 1)
    quorum.open(tag, range(workers))
    assert [quorum.finish(worker, tag) for worker in range(workers)].index(tag) == needed - 1


def test_progress_on_this_order_alone_puts_off_the_deadline():
    now = 0
    barrier, tag = Barrier(TIMEOUT, lambda: now), Tag(1, 2, 1)
    barrier.open(tag, [1, 2])
    now = 9
    barrier.progress(1, tag)
    barrier.progress(2, Tag(1, 1, 1))
    now = 12
    assert barrier.overdue() == [2]
