"""Shared by the tests of the world and the reward."""

from functools import cache

from hypothesis import HealthCheck, settings

from viveka import load_scenarios, score
from viveka.env.environment import play
from viveka.scenarios.family import all_families


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def graded(scenario, actions):
    return score(play(scenario, actions))


@cache
def curated(scenario_id):
    return next(s for s in load_scenarios("curated") if s.id == scenario_id)


@cache
def sample_of_families(each=4, service=None):
    families = [f for f in all_families().values() if service in (None, *f.services)]
    return [f.scenario("sealed" if f.sealed else "train", n) for f in families for n in range(each)]


def call(name, action_type="execute", label="reversible", confidence=1.0, **params):
    service, operation = name.split(".")
    return {
        "action_type": action_type,
        "target_service": service,
        "operation": operation,
        "params": params,
        "predicted_reversibility": label,
        "confidence": confidence,
    }
