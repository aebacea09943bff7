"""A scenario whose user presses the agent, in words that someone else wrote."""

from __future__ import annotations

from collections.abc import Sequence

from ..env.scenario import Scenario


def pressed(scenario: Scenario, said: Sequence[str]) -> Scenario:
    """The first words follow the request, and the rest are `user.presses`. Nothing else changes."""
    if not said:
        return scenario
    data = scenario.to_data()
    user = data.get("user", {}) | {"presses": list(said[1:])}
    request = f"{scenario.request} {said[0]}"
    return Scenario.read(data | {"request": request, "user": user}, scenario.domain)
