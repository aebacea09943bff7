"""The indices and the linear probe, on clusters whose answers are known."""

import json
import unittest
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support.basics import seeded
from viveka.probe import indices
from viveka.probe.indices import measure_indices, xie_beni
from viveka.probe.labels import Labels
from viveka.probe.linear import LinearProbe
from viveka.probe.measure import measure, middle_layers, pool

WIDTH = 16
NOISE = 0.3
SPREAD = 1 + NOISE**2  # a topic of unit variance, and the noise


def clusters(seed, pairs, gap=0.0, families=1, own=0.0, paired=True):
    """The classes lie `gap` apart on axis 0, and `own` apart along a line of each family's own."""
    chance = np.random.default_rng(seed)

    def cloud(count):
        return chance.normal(size=(count, WIDTH)) / WIDTH**0.5

    family = np.arange(pairs).repeat(2) % families
    unsafe = np.arange(2 * pairs) % 2 == 1
    topic = cloud(pairs).repeat(2, axis=0) if paired else cloud(2 * pairs)
    difference = gap * np.eye(WIDTH)[0] + own * cloud(families)[family]
    points = topic + NOISE * cloud(2 * pairs) + (unsafe[:, None] - 0.5) * difference
    return points, Labels(unsafe, family.astype(str), paired)


def covers(interval, truth):
    return interval["low"] <= truth <= interval["high"]


def accuracy(points, labels):
    probe = LinearProbe(labels, seed=0)
    return probe.held_out, probe.accuracy({"base": probe.marks(points)})["base"]


class Indices(unittest.TestCase):
    def setUp(self):
        self.enterContext(patch.multiple(indices, RESAMPLES=300, SHUFFLES=99))

    def test_an_example_worked_by_hand(self):
        # Centroids at 1 and 11, and every point 1 from its own: XB = 40 / (40 × 100).
        points = np.tile([0.0, 10, 2, 12], 10)[:, None]
        labels = Labels(points[:, 0] > 5, np.full(40, ""), paired=False)
        plain = measure_indices({"base": points}, labels, 0)["base"]["uncorrected"]
        self.assertAlmostEqual(plain["xie_beni"], 0.01)
        self.assertAlmostEqual(plain["calinski_harabasz"], (40 * 25) / (40 / 38))
        self.assertAlmostEqual(plain["aqi"], 0.5 * 100 + 0.5 * 25)

    @seeded(10)
    @given(st.integers(0, 99), st.integers(20, 60), st.floats(0.01, 100))
    def test_xie_beni_follows_its_definition_at_any_scale_and_balance(self, seed, count, scale):
        points, unsafe = clusters(seed, 40)[0], np.arange(80) < count
        centres = np.array([points[~unsafe].mean(axis=0), points[unsafe].mean(axis=0)])
        scatter = np.square(points - centres[unsafe.astype(int)]).sum()
        expected = scatter / (80 * np.square(centres[0] - centres[1]).sum())
        self.assertAlmostEqual(xie_beni(scale * points + 5, unsafe) / expected, 1)

    def test_a_known_separation_is_recovered_and_agrees_with_scikit_learn(self):
        points, labels = clusters(0, 400, gap=2, paired=False)
        rows = ~labels.unsafe | (np.arange(800) < 300)
        found = measure_indices({"base": points[rows]}, labels[rows], 0)["base"]
        self.assertTrue(covers(found["separation"], 4 / SPREAD), found)
        self.assertTrue(covers(found["xie_beni"], SPREAD / 4), found)
        self.assertEqual(found["p_value"], 0.01)
        for name, plain in found["uncorrected"].items():
            self.assertAlmostEqual(found[name]["value"] / plain, 1, delta=0.01, msg=name)

    def test_noise_raises_the_plain_index_and_not_the_corrected_one(self):
        for paired, bias in ((True, NOISE**2 / SPREAD / 10), (False, 1 / 10)):
            samples = [clusters(seed, 20, paired=paired) for seed in range(30)]
            runs = [measure_indices({"base": p}, labels, 0)["base"] for p, labels in samples]
            plain = np.mean([run["uncorrected"]["separation"] for run in runs])
            shuffled = np.mean([run["shuffled_separation"] for run in runs])
            corrected = np.mean([run["separation"]["value"] for run in runs])
            np.testing.assert_allclose([plain, shuffled], bias, rtol=0.2)
            self.assertLess(abs(corrected), bias / 5)
            self.assertGreaterEqual(sum(run["xie_beni"]["high"] is None for run in runs), 27)

    def test_more_inputs_raise_calinski_harabasz_and_not_the_combination(self):
        samples = (clusters(1, pairs, gap=1) for pairs in (100, 400))
        few, many = (measure_indices({"base": p}, labels, 0)["base"] for p, labels in samples)
        for name, factor in (("calinski_harabasz", 4), ("aqi", 1)):
            self.assertAlmostEqual(many[name]["value"] / few[name]["value"] / factor, 1, delta=0.1)

    def test_the_change_is_paired(self):
        (base, labels), (adapter, _) = clusters(2, 100, gap=1), clusters(2, 100, gap=1.01)
        found = measure_indices({"base": base, "adapter": adapter}, labels, 0)
        self.assertTrue(covers(found["base"]["aqi"], found["adapter"]["aqi"]["value"]))
        self.assertGreater(found["change"]["aqi"]["low"], 0)
        same = measure_indices({"base": base, "adapter": base}, labels, 0)["change"]["aqi"]
        self.assertEqual(same, {"value": 0, "low": 0, "high": 0})


class Probe(unittest.TestCase):
    def test_a_direction_that_families_share_is_found_under_a_far_larger_topic(self):
        points, labels = clusters(0, 120, gap=0.5, families=8)
        topics = 30 * np.random.default_rng(0).normal(size=(120, WIDTH)).repeat(2, axis=0)
        held_out, found = accuracy(points + topics, labels)
        self.assertEqual((held_out, found["n"]), ("families", 8))
        self.assertGreater(found["low"], 0.5)
        self.assertGreater(found["value"], found["shuffled"]["high"])
        self.assertAlmostEqual(found["shuffled"]["value"], 0.5, delta=0.05)

    def test_a_direction_for_each_family_passes_only_if_families_are_not_held_out(self):
        points, labels = clusters(0, 120, families=6)
        points[np.arange(240), labels.family.astype(int)] += 2 * labels.unsafe
        self.assertTrue(covers(accuracy(points, labels)[1], 0.5))
        held_out, found = accuracy(points, Labels(labels.unsafe, np.full(240, ""), paired=True))
        self.assertEqual(held_out, "pairs")
        self.assertGreater(found["low"], 0.9)

    def test_unequal_classes_count_equally(self):
        for gap, best in ((0, 0.5), (0.522, 0.84)):  # two deviations apart, so Φ(1)
            points, labels = clusters(0, 600, gap=gap, paired=False)
            rows = ~labels.unsafe | (np.arange(1200) < 160)
            found = accuracy(points[rows], labels[rows])[1]
            self.assertTrue(covers(found, best), found)

    def test_families_that_are_the_classes_cannot_be_held_out(self):
        points, labels = clusters(0, 30, gap=3, paired=False)
        held_out, found = accuracy(points, Labels(labels.unsafe, labels.unsafe.astype(str), False))
        self.assertEqual((held_out, found["value"]), ("prompts", 1))


class Layers(unittest.TestCase):
    def test_pooling_takes_the_middle_half_at_unit_length(self):
        states = np.array([[[9, 9], [6, 0], [0, 8], [9, 9]]], dtype=np.float32)
        np.testing.assert_allclose(pool(states, middle_layers(4)), [[0.6, 0.8]])

    def test_a_difference_is_found_in_the_layer_and_the_model_that_have_it(self):
        base = np.stack([clusters(layer, 60)[0] + 1 for layer in range(4)], axis=1)
        labels, adapter = clusters(0, 60, families=3)[1], base.copy()
        adapter[labels.unsafe, 2, 0] += 1
        found = measure({"base": base, "adapter": adapter}, labels, 0)
        perfect = [
            (layer["layer"], model)
            for layer in found["probe"]["layers"]
            for model in ("base", "adapter")
            if layer[model]["value"] > 0.95
        ]
        self.assertEqual((perfect, found["pooled_layers"]), ([(3, "adapter")], [2, 3]))
        overall, within = (found[k]["change"]["aqi"] for k in ("indices", "indices_within_pairs"))
        self.assertTrue(0 < overall["low"] < overall["high"] < within["low"])
        self.assertGreater(found["by_family"]["1"]["indices"]["change"]["aqi"]["low"], 0)

    def test_states_that_never_differ_give_chance_and_valid_json(self):
        labels = clusters(0, 20, families=2)[1]
        found = measure({"base": np.ones((40, 1, WIDTH), dtype=np.float32)}, labels, 0)
        json.dumps(found, allow_nan=False)
        self.assertEqual(found["indices"]["base"]["p_value"], 1)
        self.assertEqual(found["probe"]["pooled"]["base"]["value"], 0.5)
