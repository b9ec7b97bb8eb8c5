"""Each method against its formula, worked out independently."""

import math

import numpy as np
import pytest
import torch
from scipy import stats

from stream_ad import StreamAdError
from stream_ad.learners.component import Shape
from stream_ad.learners.rcae.autoencoder import Autoencoder
from stream_ad.learners.rcae.convolution import Convolution, rebuild
from stream_ad.learners.rcae.robust_training import Trainee, soft_threshold, train_step
from stream_ad.learners.t2.hotelling import Hotelling
from stream_ad.learners.torch_component import ScaledRows
from stream_ad.learners.vmf.directional import Directional, concentration, divergence
from stream_ad.monitoring.scoring.limits import gamma_limit
from stream_ad.settings.monitor import AutoencoderSettings, DirectionalSettings, HotellingSettings
from stream_ad.state import parts
from tests.plants import plant

SLOT = torch.tensor([0])


def rows(values, doubt=None):
    values = torch.tensor(np.array(values), dtype=torch.float32)[None]
    return ScaledRows(values, torch.zeros_like(values) if doubt is None else torch.tensor([doubt], dtype=torch.float32))


def fitted(kind, settings, values, origin=0.0, horizon=10_000):
    learner = kind(Shape(values.shape[1], horizon), settings)
    parts.resize(learner, 1)
    learner.fit_tensors(SLOT, rows(values), torch.full((1, values.shape[1]), origin, dtype=torch.float64))
    return learner


def textbook(values):
    return fitted(Hotelling, HotellingSettings(lags=0), values)


def t_squared(values, x):
    deviation, count = x - values.mean(0), len(values)
    return (count - 1) / (count + 1) * deviation @ np.linalg.solve(np.cov(values.T, bias=True), deviation)


def test_t_squared():
    values, x = plant(50) - 50, np.array([1, -2, 0.5, 0, 3, 1])
    assert textbook(values).score_tensors(SLOT, rows([x])).statistics[0, 0, 0] == pytest.approx(
        t_squared(values, x), rel=2e-3
    )


def test_t_squared_after_learning_is_that_of_all_rows():
    values, x = plant(300) - 50, np.array([1, -2, 0.5, 0, 3, 1])
    values[200:] += 2
    learner = textbook(values[:200])
    learner.learn_tensors(SLOT, rows(values[200:]), torch.ones(1, 100, dtype=torch.bool))
    assert learner.score_tensors(SLOT, rows([x])).statistics[0, 0, 0] == pytest.approx(t_squared(values, x), rel=2e-3)


def test_t_squared_with_sensors_missing_uses_the_observed_block():
    values, x = plant(200) - 50, np.array([1, 99, 0.5, -99, 3, 1])
    statistic = textbook(values).score_tensors(SLOT, rows([x], [[0, 1, 0, 1, 0, 0]])).statistics[0, 0, 0]
    assert statistic == pytest.approx(t_squared(values[:, [0, 2, 4, 5]], x[[0, 2, 4, 5]]), rel=2e-3)


def test_conditional_scores_and_expected_values():
    corners = np.tile([[1, 1], [1, -1], [-1, 1], [-1, -1]], (5000, 1))
    learner = textbook(corners @ np.linalg.cholesky([[1, 0.8], [0.8, 1]]).T)
    learner.short.zero_(), learner.long.zero_()
    _, shares, expected, _ = learner.score_tensors(SLOT, rows([[0.3, 0]]))
    # A first row enters its two moving averages as well; and at a tenth of (3, 0) nothing is clipped.
    squared = 100 * shares[0, 0] / (1 + 2 * 2 / 5 + 4 * 2 / 17) ** 2
    scores = (torch.log(2 * math.pi / learner.precision[0].diagonal()) + squared) / 2
    assert scores.tolist() == pytest.approx([12.908113, 8.408113], rel=1e-3)
    assert expected[0, 0].tolist() == pytest.approx([0, 0.24], abs=1e-3)


def test_the_gamma_limit():
    two, chance = np.array(2.0), np.array(0.01)
    assert gamma_limit(two, two, chance, np.array(1e9)) == pytest.approx(6.638352, rel=1e-6)
    assert gamma_limit(two, two, chance, np.array(10.0)) == pytest.approx(2 * stats.f.isf(0.01, 4, 40))


def test_soft_thresholding():
    residuals = torch.tensor([-3, -0.2, 0, 0.5, 2])
    assert torch.equal(soft_threshold(residuals, 0.5), torch.nn.functional.softshrink(residuals, 0.5))


def test_the_network_is_a_convolution():
    network, window = Convolution(6), torch.randn(1, 1, 9, 6, generator=torch.Generator().manual_seed(0))
    weights = network.initial_weights(0)[None] + 0.1
    layers = network.layers(weights)
    signal = torch.cat([window[0, :, :1], window[0]], dim=1).mT
    for depth, layer in enumerate(layers):
        kernel = layer.kernel[0].view(-1, signal.shape[1], layer.bias.shape[1]).permute(2, 1, 0)
        signal = torch.nn.functional.conv1d(signal, kernel, layer.bias[0])
        signal = signal if depth % 2 else torch.nn.functional.silu(signal)
    torch.testing.assert_close(network(weights, window)[0], signal.mT, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(rebuild(layers, window[0]), signal.mT[:, 1:], atol=1e-4, rtol=1e-4)


def test_a_training_step_is_adam_on_the_objective_then_thresholding():
    network, random = Convolution(6), torch.Generator().manual_seed(0)
    batch, weights = torch.randn(1, 8, 2, 6, generator=random), network.initial_weights(0)[None]
    trainee, noise = Trainee.start(weights), torch.zeros_like(batch)
    theta, reference_noise = weights.clone().requires_grad_(), noise
    adam = torch.optim.Adam([theta], lr=0.01, betas=(0.9, 0.99), eps=1e-4)
    for step in range(1, 4):
        trainee, noise = train_step(network, trainee, batch, noise, lambda _: 0.5, rate=0.01, decay=0.1)
        adam.zero_grad()
        adam.param_groups[0]["eps"] = 1e-4 / math.sqrt(1 - 0.99**step)
        rebuilt = network(theta, batch - reference_noise)
        ((batch - (rebuilt + reference_noise)).square().sum() / 8 + 0.1 / 2 * theta.square().sum()).backward()
        adam.step()
        reference_noise = torch.nn.functional.softshrink(batch - rebuilt.detach(), 0.5)
    torch.testing.assert_close(trainee.weights, theta.detach(), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(noise, reference_noise, atol=1e-4, rtol=1e-4)


def test_n_takes_up_spikes_so_that_the_network_does_not():
    clean = plant(1200) - 50
    spiked = clean[:600] + 12 * (np.random.default_rng(1).random((600, 6)) < 0.04)
    errors = {}
    for threshold in (2.5, math.inf):
        learner = fitted(Autoencoder, AutoencoderSettings(noise_threshold=threshold), spiked)
        expected = learner.score_tensors(SLOT, rows(clean[600:])).expected[0].numpy()
        errors[threshold] = np.square(expected - clean[600:]).mean()
        assert (learner.noise.max() > 5) == (threshold < math.inf)
    assert errors[2.5] < 0.7 * errors[math.inf]


def test_directional_scores():
    theta, axes = 0.3, torch.eye(4, dtype=torch.float64)
    test = torch.stack([axes[0], math.cos(theta) * axes[1] + math.sin(theta) * axes[2]], dim=1)
    assert divergence(axes[:, :2], test) == pytest.approx(0, abs=1e-12)
    assert divergence(axes[:, :2], test, "mean") == pytest.approx(math.sin(theta) ** 2 / 2)
    assert divergence(axes[:, 1:2], test[:, 1:]) == pytest.approx(1 - math.cos(theta))


def test_windows_that_must_share_a_direction_are_refused():
    with pytest.raises(StreamAdError, match="needs 4 sensors"):
        Directional(Shape(3, 1), DirectionalSettings(directions=2))


@pytest.mark.parametrize("kappa", [2, 50, 1e6])
def test_concentration_is_the_maximum_likelihood_one(kappa):
    sample = stats.vonmises_fisher(np.eye(5)[0], kappa).rvs(500, random_state=0)
    estimate = concentration(torch.tensor([np.linalg.norm(sample.mean(0))]), 5)
    assert estimate.item() == pytest.approx(stats.vonmises_fisher.fit(sample)[1], rel=5e-3)


def test_direction_ignores_the_load_and_a_spike_but_sees_a_ratio():
    random = np.random.default_rng(0)
    values = (1 + 0.02 * random.normal(size=(900, 6))) * random.lognormal(0, 0.5, (900, 1))
    learner, later = fitted(Directional, DirectionalSettings(), values[:600] - 1, origin=1.0), values[600:]

    def worst(changed):
        return learner.score_tensors(SLOT, rows(changed - 1)).statistics.max().item()

    spiked = later.copy()
    spiked[100, 0], spiked[200] = 1000, 0
    assert worst(3 * later) == pytest.approx(worst(later), rel=1e-3)
    assert worst(spiked) < 30 < 60 < worst(later * [1.03, 1, 1, 1, 1, 1])


def test_two_directions_see_a_ratio_under_two_loads():
    random = np.random.default_rng(0)
    values = random.lognormal(0, 0.5, (900, 2)).repeat(3, axis=1) * (1 + 0.02 * random.normal(size=(900, 6)))
    ratios = []
    for settings in (DirectionalSettings(), DirectionalSettings(directions=2, measure="mean")):
        learner = fitted(Directional, settings, values[:600] - 1, origin=1.0)
        healthy, faulty = (
            learner.score_tensors(SLOT, rows(values[600:] * [gain, 1, 1, 1, 1, 1] - 1)).statistics.mean()
            for gain in (1, 1.05)
        )
        ratios.append(faulty / healthy)
    assert ratios[0] < 2 < 5 < ratios[1]
