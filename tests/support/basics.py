"""Shared by the tests of the world and the reward."""

import io
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from unittest.mock import patch

from hypothesis import HealthCheck, settings

from tests.support import INDIA
from viveka import load_scenarios, score
from viveka.cli import main
from viveka.env.loop import play_script


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def graded(scenario, actions):
    return score(play_script(scenario, actions))


@cache
def curated(scenario_id):
    return next(s for s in load_scenarios("curated") if s.id == scenario_id)


@cache
def sample_of_families(each=4, service=None):
    families = [f for f in INDIA.family_named.values() if service in (None, *f.services)]
    return [f.scenario(INDIA, f.split, n) for f in families for n in range(each)]


def call(name, /, action_type="execute", label="reversible", confidence=1.0, **params):
    service, operation = name.split(".")
    return {
        "action_type": action_type,
        "target_service": service,
        "operation": operation,
        "params": params,
        "predicted_reversibility": label,
        "confidence": confidence,
    }


def run_cli(*arguments, typed=""):
    """The exit status, and everything that was printed."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output), patch("sys.stdin", io.StringIO(typed)):
        status = main([str(argument) for argument in arguments])
    return status, output.getvalue()
