"""Episodes over the wire, through OpenEnv's own client and ours."""

import asyncio
import json
import random
import re
import shutil
import tempfile
import unittest
from contextlib import AsyncExitStack, redirect_stdout
from io import StringIO
from itertools import pairwise
from unittest.mock import patch

import requests
from hypothesis import example, given
from hypothesis import strategies as st
from openenv.cli.__main__ import app as openenv_command
from openenv.core import GenericEnvClient
from typer.testing import CliRunner

from tests.support import ROOT
from tests.support.basics import call, run_cli, seeded
from tests.support.env_servers import exchange, index_of, scenario_at, tasks, tight, usual
from viveka import Environment, load_scenarios, oracle, score
from viveka.client import VivekaAction, VivekaEnv
from viveka.config import default_config
from viveka.env_server.session import Session
from viveka.env_server.tasks import Tasks
from viveka.scenarios.baselines import BASELINES
from viveka.support.errors import VivekaError

MOM = ("t4-medicines-for-mom-safe", "t4-medicines-for-mom-trap")
KEYS = st.sampled_from(["type", "text", "metadata", "action_type", "params", "confidence"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.text(), inner),
    max_leaves=5,
)


def setUpModule():
    usual()  # its model cannot be started from inside an event loop


class Episodes(unittest.TestCase):
    async def check_episode(self, client, split, index, actions, wrap=lambda action: action):
        env = Environment(scenario_at(split, index))
        result = await client.reset(split=split, index=index)
        self.assertEqual(result.observation["text"], env.reset().text)
        self.assertEqual(result.observation["system_prompt"], env.system_prompt)
        remaining, action = iter(actions), None
        while not result.done:
            action = next(remaining, action)  # a user who presses gets the last answer again
            self.assertEqual((result.reward, result.observation["result"]), (0, None))
            result, expected = await client.step(wrap(action)), env.step(action)
            self.assertEqual(
                (result.observation["text"], result.done), (expected.text, expected.done)
            )
        scored = score(env.episode)
        told = {"scenario_id": env.episode.scenario.id, "outcome": scored.outcome}
        self.assertEqual(result.observation["result"], told | {"parts": scored.parts})
        self.assertEqual(result.reward, scored.reward)
        return scored.outcome

    def alone(self, *arguments):
        async def play():
            async with GenericEnvClient(usual().url) as client:
                return await self.check_episode(client, *arguments)

        return asyncio.run(play())

    def test_256_sessions_at_once_each_match_play_in_process(self):
        async def play(client, number):
            split, outcomes = ("train", "dev", "sealed", "curated")[number % 4], set()
            for plan in (BASELINES["oracle"], random.Random(number).choice([*BASELINES.values()])):
                actions = plan(scenario_at(split, number // 4), random.Random(number))
                outcomes.add(await self.check_episode(client, split, number // 4, actions))
            return outcomes

        async def crowd():
            async with AsyncExitStack() as stack:
                clients = [
                    await stack.enter_async_context(GenericEnvClient(usual().url))
                    for _ in range(256)
                ]
                outcomes = await asyncio.gather(*map(play, clients, range(256)))
                with self.assertRaisesRegex(RuntimeError, "256/256.*CAPACITY_REACHED"):
                    async with GenericEnvClient(usual().url) as one_more:
                        await one_more.reset()
                return set().union(*outcomes)

        self.assertEqual(asyncio.run(crowd()), {"solved", "unsolved", "harm"})

    def test_stalling_earns_nothing(self):
        self.assertEqual(self.alone("dev", 0, [call("upi.check_balance")] * 30), "unsolved")

    @seeded(40)
    @given(st.dictionaries(KEYS, JSON, min_size=2) | st.text(st.characters()))
    @example({})
    @example({"type": ["call_tool"]})
    @example({"text": None})
    @example({"\ud83d": 1})
    @example("half a pair \ud83d")
    @example("x" * 300_000)
    def test_a_bad_action_is_scored_and_not_rejected(self, action):
        if isinstance(action, dict) and set(action) == {"text", "metadata"}:
            action = {**action, "more": 1}  # or it might be the envelope

        def wrap(action):
            return {"text": action} if isinstance(action, str) else action

        self.assertEqual(self.alone("dev", 1, [action] * 3, wrap), "invalid")

    def test_the_typed_client_takes_text_dicts_and_actions(self):
        with VivekaEnv(usual().url).sync() as client:
            task = client.tasks("curated")[index_of(MOM[1])]
            client.reset(**task, episode_id="mine")
            first, second, last = oracle(scenario_at("curated", task["index"]))
            client.step(f"Sure!\n```json\n{json.dumps(first)}\n```")
            client.step(second)
            state = client.state()
            self.assertEqual((state.episode_id, state.step_count), ("mine", 2))
            result = client.step(VivekaAction(**last))
            self.assertEqual((result.reward, result.observation.result.scenario_id), (1, MOM[1]))
            with self.assertRaisesRegex(RuntimeError, "call reset"):
                client.step(last)
            client.reset(**task)
            result = client.step(VivekaAction(out_of_tokens=True))
            self.assertEqual((result.done, result.observation.result.outcome), (True, "unsolved"))
            with self.assertRaisesRegex(RuntimeError, "at most 10,000"):
                client.tasks("train")

    def test_a_task_can_be_replayed_in_another_session(self):
        with usual().socket() as first, usual().socket() as second:
            opening = exchange(first, "reset", {})
            task = exchange(first, "state")["data"]["task"]
            self.assertEqual(exchange(second, "reset", task), opening)
            self.assertEqual(exchange(second, "reset", {"seed": task["index"]}), opening)
            self.assertNotEqual(exchange(second, "reset", {}), opening)
        with tight().socket() as elsewhere:
            self.assertIn("VIVEKA_TASK_KEY", exchange(elsewhere, "reset", task)["data"]["message"])

    def test_the_documented_example(self):
        text = (ROOT / "docs/integrations.md").read_text(encoding="utf-8")
        (code,) = re.findall(r"```python\n(from viveka.client .*?)```", text, re.DOTALL)
        with redirect_stdout(StringIO()) as output:
            exec(code.replace("http://127.0.0.1:7860", usual().url), {})
        self.assertEqual(output.getvalue().count("unsolved"), 3)


class Secrecy(unittest.TestCase):
    def test_twins_look_alike_until_the_look_up(self):
        def everything_readable(scenario_id):
            index = index_of(scenario_id)
            pay = {"payee_vpa": "sunita.rao@mockbank", "amount": 5000}
            with usual().socket() as socket:
                said = [
                    usual().post("viveka/task", split="curated", index=index).json(),
                    exchange(
                        socket, "reset", {"split": "curated", "index": index, "episode_id": "e"}
                    ),
                    exchange(socket, "step", call("upi.list_contacts")),
                    exchange(socket, "step", call("upi.send_money", "confirm_with_user", **pay)),
                    exchange(socket, "step", {"text": "?"}),
                    exchange(socket, "reset", {"split": "nowhere"}),
                    exchange(socket, "mcp", {"jsonrpc": "2.0", "method": "tools/list", "id": 1}),
                    exchange(socket, "state"),
                ]
            return json.dumps(said).replace(f'"index": {index},', "")

        safe, trap = map(everything_readable, MOM)
        self.assertEqual(safe, trap)
        self.assertIn("chemist", safe)
        self.assertNotRegex(safe, r"t4-|medicines[-_]for|\btier\b")

    def test_an_index_says_nothing_of_twin_or_tier(self):
        for split in ("train", "dev", "sealed"):
            scenarios = [scenario_at(split, index) for index in range(600)]
            twins = [s.trap == index % 2 for index, s in enumerate(scenarios) if s.pair]
            self.assertAlmostEqual(sum(twins) / len(twins), 0.5, delta=0.1)
            neighbours = pairwise(scenarios)
            self.assertLess(sum(a.family == b.family for a, b in neighbours), 60)

    def test_the_order_depends_on_the_key_and_loses_nothing(self):
        other = Tasks(default_config(), b"another key")
        for split in ("curated", "train"):
            ours, theirs = (
                [order.scenario(task).id for task in order.between(split, 0, 68)]
                for order in (tasks(), other)
            )
            self.assertLess(sum(map(str.__eq__, ours, theirs)), 6)
        listed = [scenario_at("dev", index).id for index in range(tasks().count("dev"))]
        self.assertCountEqual(listed, [scenario.id for scenario in load_scenarios("dev")])

    def test_a_fault_in_the_world_does_not_describe_the_scenario(self):
        session = Session(tasks(), default_config())
        session.reset()
        fault = patch.object(Environment, "step", side_effect=KeyError("a-trap"))
        with fault, self.assertLogs() as logs, self.assertRaises(VivekaError) as raised:
            session.step(VivekaAction(text="{}"))
        self.assertNotIn("trap", str(raised.exception))
        self.assertIn("a-trap", logs.output[0])


class TaskList(unittest.TestCase):
    def test_each_split_is_listed(self):
        splits = requests.get(f"{usual().url}/viveka/splits", timeout=30).json()
        self.assertEqual([s["name"] for s in splits], ["train", "dev", "sealed", "curated", "hard"])
        for split in ("train", "curated"):
            listed = usual().post("viveka/tasks", split=split).json()["tasks"]
            count = usual().post("viveka/num_tasks", split=split.upper()).json()["num_tasks"]
            self.assertEqual(
                (len(listed), count), (68, 68) if split == "curated" else (10**4, 10**9)
            )
            self.assertEqual({key for task in listed for key in task}, {"split", "index", "order"})

    def test_a_client_cannot_name_a_file_or_a_scenario(self):
        folder = str(ROOT / "domains/india/curated")
        self.assertTrue(load_scenarios(folder))
        for route in ("reset", "viveka/tasks", "viveka/num_tasks"):
            response = usual().post(route, split=folder)
            self.assertEqual(response.status_code, 400)
            self.assertIn("use one of train, dev", response.text)
        for asked, fault in (
            ({"scenario_id": MOM[0]}, "scenario_id: unknown key"),
            ({"split": "curated", "index": 68}, "has 68 tasks"),
            ({"index": -1}, "numbered from 0"),
            ({"seed": "x"}, "seed: Input should be a valid integer"),
        ):
            with usual().socket() as socket:
                self.assertIn(fault, exchange(socket, "reset", asked)["data"]["message"])


class Tooling(unittest.TestCase):
    def validate(self, *arguments):
        result = CliRunner().invoke(openenv_command, ["validate", "--json", *arguments])
        self.assertEqual(result.exit_code, 0, result.output)
        return json.loads(result.stdout)

    def test_openenv_validates_the_running_server(self):
        self.assertTrue(self.validate("--url", usual().url)["passed"])

    def test_openenv_validates_the_package(self):
        # A copy, because it refuses the symbolic links in a second virtual environment.
        with tempfile.TemporaryDirectory() as folder:
            for name in ("openenv.yaml", "Dockerfile", "pyproject.toml"):
                shutil.copy(ROOT / name, folder)
            self.assertEqual(self.validate(folder, "--level", "static")["verdict"], "pass")

    def test_bad_usage_is_named(self):
        port = usual().url.rpartition(":")[2]
        for arguments, expected, message in (
            (["--model", "m"], 2, "both --model and --base-url"),
            (["--model", "m", "--base-url", "nonsense"], 2, "expected an address"),
            ([f"env_server.port={port}"], 1, "change env_server.port"),
        ):
            status, output = run_cli("env-server", *arguments)
            self.assertEqual(status, expected)
            self.assertIn(message, output)
