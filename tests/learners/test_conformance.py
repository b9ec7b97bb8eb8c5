"""What every learner promises. A new one joins by a line in `LEARNERS`."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from river import base, stats
from stream_ad.learners.learner import ScaledRows, Shape, remember

from stream_ad.learners.plug_ins.river_learner import RiverLearner
from stream_ad.learners.rcae.autoencoder import Autoencoder
from stream_ad.learners.t2.hotelling import Hotelling
from stream_ad.learners.vmf.directional import Directional
from stream_ad.settings.monitor import AutoencoderSettings, DirectionalSettings, HotellingSettings
from tests.plants import plant


class DistanceFromMean(base.AnomalyDetector):
    def __init__(self):
        self.means = defaultdict(stats.Mean)

    def learn_one(self, x):
        for sensor, value in x.items():
            self.means[sensor].update(value)

    def score_one(self, x):
        return sum((value - self.means[sensor].get()) ** 2 for sensor, value in x.items())


LEARNERS = {
    "t2": lambda shape: Hotelling(shape, HotellingSettings()),
    "t2 on levels": lambda shape: Hotelling(shape, HotellingSettings(lags=0)),
    "t2 with two lags": lambda shape: Hotelling(shape, HotellingSettings(lags=2)),
    "rcae": lambda shape: Autoencoder(shape, AutoencoderSettings(warmup_steps=40)),
    "vmf": lambda shape: Directional(shape, DirectionalSettings()),
    "vmf with two directions": lambda shape: Directional(shape, DirectionalSettings(directions=2)),
    "river": lambda shape: RiverLearner(shape, DistanceFromMean),
}
FLEET = torch.tensor(np.stack([plant(700, seed) - 50 for seed in range(3)])).float()
ALL = torch.arange(3)


def rows(values):
    return ScaledRows(values, torch.zeros_like(values))


@pytest.fixture(params=LEARNERS)
def fitted(request):
    def fit(values=FLEET, device="cpu"):
        learner = LEARNERS[request.param](Shape(6, horizon=1200, device=torch.device(device)))
        learner.resize(len(values))
        origin = torch.full((len(values), 6), 50.0, dtype=torch.float64, device=device)
        statistics = learner.fit(ALL[: len(values)].to(device), rows(values[:, :300].to(device)), origin)
        assert statistics.shape == (len(values), 300, learner.statistics)
        assert statistics.isfinite().all()
        return learner

    return fit


def follow(learner, slots, values, batch=1000):
    statistics = []
    for piece in values.split(batch, dim=1):
        verdict = learner.score(slots, rows(piece))
        remember(learner, slots, verdict.memory)
        statistics.append(verdict.statistics)
    return torch.cat(statistics, dim=1)


def learn(learner, slots, values, trusted=True):
    learner.learn(slots, rows(values), torch.full(values.shape[:2], trusted, device=values.device))


def same(first, second):
    torch.testing.assert_close(first, second, rtol=1e-3, atol=1e-3)


def test_scoring_changes_nothing(fitted):
    learner = fitted()
    before = learner.export(1)
    learner.score(ALL, rows(FLEET[:, 300:340]))
    np.testing.assert_equal(learner.export(1), before)


@pytest.mark.parametrize("batch", [1, 7])
def test_batches_do_not_matter(fitted, batch):
    same(follow(fitted(), ALL, FLEET[:, 300:450], batch), follow(fitted(), ALL, FLEET[:, 300:450]))


def test_neighbours_do_not_matter(fitted):
    together, alone = fitted(), fitted(FLEET[2:])
    learn(together, ALL, FLEET[:, 300:400])
    learn(alone, ALL[:1], FLEET[2:, 300:400])
    same(follow(together, ALL.flip(0), FLEET[:, 400:].flip(0))[0], follow(alone, ALL[:1], FLEET[2:, 400:])[0])


def test_a_fault_raises_the_score_and_the_sensor_is_blamed(fitted):
    learner, faulty = fitted(), FLEET[:, 300:400].clone()
    faulty[..., 4] += 8
    healthy, verdict = learner.score(ALL, rows(FLEET[:, 300:400])), learner.score(ALL, rows(faulty))
    assert ((verdict.statistics.mean(1) / healthy.statistics.mean(1)).amax(1) > 1.5).all()
    assert verdict.shares.shape == verdict.expected.shape == (3, 100, 6)
    assert verdict.shares.mean(1).argmax(1).tolist()[::2] == [4, 4]


def test_untrusted_rows_are_not_learnt(fitted):
    shown, spared = fitted(), fitted()
    learn(shown, ALL, FLEET[:, 300:400] + 30, trusted=False)
    learn(spared, ALL, FLEET[:, 300:400], trusted=False)
    same(follow(shown, ALL, FLEET[:, 400:]), follow(spared, ALL, FLEET[:, 400:]))


def test_learning_a_shift_makes_it_less_surprising(fitted):
    learner, shifted = fitted(), FLEET + torch.tensor([0, 0, 0, 0, 4.0, 0])
    before = learner.score(ALL, rows(shifted[:, 600:])).statistics[..., -1].mean()
    for _ in range(8):
        learn(learner, ALL, shifted[:, 300:600])
    assert learner.score(ALL, rows(shifted[:, 600:])).statistics[..., -1].mean() < before


def test_state_is_bounded_and_is_all_that_matters(fitted):
    learner, copy = fitted(), fitted(FLEET.flip(0))
    size = sum(array.nbytes for array in learner.export(0).values())
    for _ in range(7):
        learn(learner, ALL, FLEET[:, 300:600])
    assert sum(array.nbytes for array in learner.export(0).values()) == size
    copy.load(1, learner.export(0))
    assert torch.equal(follow(copy, ALL[1:2], FLEET[:1, 600:]), follow(learner, ALL[:1], FLEET[:1, 600:]))


def test_odd_rows_leave_everything_finite(fitted):
    values = FLEET.clone()
    values[0, :, 0], values[1, :, 1], values[2] = 0, values[1, :, 2], 0  # constant, twin, all constant
    learner, odd = fitted(values), FLEET[:, 300:340].clone()
    odd[:, 5], odd[:, 10], odd[:, 15, 3] = -50, 1e4, -1e4
    doubt = torch.zeros_like(odd)
    doubt[:, 20], doubt[:, 25, :2] = 1, 0.5
    learner.learn(ALL, ScaledRows(odd, doubt), torch.ones(3, 40, dtype=torch.bool))
    verdict = learner.score(ALL, ScaledRows(odd, doubt))
    assert all(part.isfinite().all() for part in verdict[:3])
    assert (verdict.statistics >= 0).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_cuda_agrees_with_the_cpu(fitted):
    results = []
    for device in ("cpu", "cuda"):
        learner, slots = fitted(device=device), ALL.to(device)
        learn(learner, slots, FLEET[:, 300:400].to(device))
        results.append(follow(learner, slots, FLEET[:, 400:420].to(device), batch=1).cpu())
    torch.testing.assert_close(*results, rtol=1e-2, atol=1e-2)
