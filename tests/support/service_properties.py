"""The properties that every service must have. A service's tests mix this class in."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

from tests.support import INDIA
from tests.support.basics import sample_of_families, seeded
from viveka.env.operations import Refused, Reversibility, Write
from viveka.env.values import compact_json


def clone(world):
    return pickle.loads(pickle.dumps(world))


class ServiceProperties:
    service = None  # its name

    def calls(self, world):
        """Calls worth trying in this world, including some that should be refused."""
        raise NotImplementedError

    def money(self, world):
        """All the money in the service, in paise: the user's and everybody else's."""
        raise NotImplementedError

    def holdings(self, world):
        """What the user has, less history and published fees. A way back must restore it."""
        raise NotImplementedError

    def way_back(self, call, before, result):
        """The calls that undo `call`, which was labelled reversible in the world `before`."""
        raise NotImplementedError

    def test_every_call_before_and_after_each_solution(self):
        accepted = set()
        for scenario in sample_of_families(2, self.service):
            for call in self.calls(scenario.world_template.fresh()):
                accepted.add(self._check(call, scenario.world_template.fresh()))
            world = scenario.world_template.fresh()
            for step in scenario.solution:
                if step.verb in ("look", "check", "do"):
                    accepted.add(self._check(step.call, world))
            accepted.update(self._check(call, clone(world)) for call in self.calls(world))
        self.assertEqual(set(INDIA.service_named[self.service].operations) - accepted, set())

    def test_sequences_of_writes(self):
        scenarios = sample_of_families(2, self.service)

        @seeded(40)
        @given(st.integers(0, len(scenarios) - 1), st.lists(st.integers(0, 999), min_size=6))
        def holds(index, choices):
            world = scenarios[index].world_template.fresh()
            for choice in choices:
                writes = [call for call in self.calls(world) if isinstance(call, Write)]
                self._check(writes[choice % len(writes)], world)

        holds()

    def _states(self, world):
        return [world[service.state] for service in INDIA.service_named.values()]

    def _check(self, call, world):
        """Runs the call, and returns its name if the service accepted it."""
        before = clone(world)
        label, effects = call.reversibility(world), call.effects(world)
        self.assertEqual(bool(effects), isinstance(call, Write), call)
        try:
            result = call.run(world)
        except Refused:
            self.assertEqual(self._states(world), self._states(before), f"refused: {call!r}")
            return None
        compact_json(result)
        self.assertEqual(self.money(world), self.money(before), f"money leaked: {call!r}")
        if not isinstance(call, Write):
            self.assertEqual(self._states(world), self._states(before), f"a read wrote: {call!r}")
        elif label is Reversibility.REVERSIBLE and call.service_name == self.service:
            undone = clone(world)
            for undo in self.way_back(call, before, result):
                undo.run(undone)
            self.assertEqual(self.holdings(undone), self.holdings(before), f"no way back: {call!r}")
        return call.operation_name
