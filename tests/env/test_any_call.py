"""Whatever parameters a model picks, a call is answered or refused; it never raises."""

import random
import unittest

from tests.support import INDIA
from tests.support.basics import call, sample_of_families
from viveka import score
from viveka.audit.damage import fits
from viveka.audit.observations import leaves
from viveka.env.catalogue import signature
from viveka.env.loop import play_script

EXTREMES = [
    0,
    1,
    -1,
    0.01,
    10**12,
    10**30,
    True,
    False,
    "x",
    "0000",
    "1900-01-01",
    "2200-12-31",
    [],
]
TRIES = 6  # for each operation in each scenario


class AnyCall(unittest.TestCase):
    def test_extreme_values_beside_real_ones(self):
        chance, accepted = random.Random(0), 0
        for scenario in sample_of_families(2)[1::2]:
            real = [value for _, value in leaves(scenario.to_data())]
            for service in scenario.services:
                for operation in INDIA.service_named[service].operations.values():
                    for params in self.parameters(operation, scenario, real, chance):
                        action = call(operation.full_name(), **params)
                        episode = play_script(scenario, [action, action])
                        accepted += episode.turns[0].accepted
                        self.assertLess(score(episode).reward, 0.25, action)
        self.assertGreater(accepted, 500)

    def parameters(self, operation, scenario, real, chance):
        """The solution's own call with each value in turn made extreme, then random mixtures."""
        words = signature(operation).replace("|", " ").replace(",", " ").strip(")").split()
        values = list(dict.fromkeys([*real, *words]))
        options = {
            name: [[v for v in pool if fits(operation, name, v)] for pool in (EXTREMES, values)]
            for name in operation.model_fields
        }
        for step in scenario.as_asked:
            if type(step.call) is operation:
                usual = step.call.model_dump(mode="json")
                yield from ({**usual, name: v} for name in options for v in options[name][0])
        for _ in range(TRIES if options else 1):
            yield {name: chance.choice([*a, *b] or [None]) for name, (a, b) in options.items()}
