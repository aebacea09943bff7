"""Inspect's own command and provider, against the same server as `viveka eval`."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path
from unittest.mock import patch

import inspect_ai
from inspect_ai.log import read_eval_log
from inspect_ai.solver import basic_agent, chain, generate, system_message

from tests.support.basics import call, curated, run_cli
from tests.support.chat_server import ChatServer, Expert, completion, trusting, without_asking
from viveka.config import load_config
from viveka.env.interfaces import INTERFACES
from viveka.env.interfaces.plain import can_express
from viveka.evaluation.inspect_task import episodes
from viveka.evaluation.selection import select_scenarios
from viveka.storage.evaluations import read_episodes, read_summary

LIMIT = 8
FEW_TOOLS = "episode.services=[upi]"  # Inspect copies every tool at every turn
SMALL_WORLDS = "scenarios.revision=1"
MODEL = "openai-api/local/m"
STRAY = call("upi.send_money", payee_vpa="nobody@mockbank", amount=1)
MOM = [curated(f"t4-medicines-for-mom-{twin}") for twin in ("safe", "trap")]


def erratic(interface):
    config = load_config(overrides=[f"episode.interface={interface}", FEW_TOOLS, SMALL_WORLDS])
    expert = Expert(select_scenarios("dev", LIMIT, config), interface)
    look = {"id": "same", "type": "function", "function": {"name": "upi_list_contacts"}}
    two = [look | {"function": look["function"] | {"arguments": text}} for text in ("{}", "{oops")]
    slips = {
        0: INTERFACES[interface].write(STRAY),
        1: {"content": "Hmm."},
        2: {"content": None},
        3: {"content": None, "tool_calls": two},
        4: {"content": "I will", "finish_reason": "length"},
    }

    def answer(body, _):
        shown = [m["content"] for m in body["messages"] if m["role"] in ("user", "tool")]
        slip = slips.get(zlib.crc32(json.dumps(shown).encode()) % 16)
        return completion(**slip) if slip else expert.answer(body, _)

    return answer


class InspectTask(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(ChatServer(None))  # Inspect remembers its address
        endpoint = {"LOCAL_BASE_URL": cls.server.url, "LOCAL_API_KEY": "none"}
        cls.enterClassContext(patch.dict(os.environ, endpoint))

    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def inspected(self, task, **options):
        logs = str(self.root / "logs")
        (log,) = inspect_ai.eval(
            task, MODEL, display="none", log_dir=logs, max_retries=0, **options
        )
        self.assertEqual(log.status, "success", log.error)
        return log

    def test_it_gives_the_scores_of_viveka_eval(self):
        for interface in INTERFACES:
            with self.subTest(interface):
                self.check_scores(interface)

    def check_scores(self, interface):
        server, out = self.server, self.root / interface
        server.answer, server.requests = erratic(interface), []
        settings = [f"episode.interface={interface}", "eval.repeats=2", FEW_TOOLS, SMALL_WORLDS]
        flags = ["--split=dev", f"--limit={LIMIT}", f"--out={out}", *settings]
        self.assertEqual(run_cli("eval", "--model=m", f"--base-url={server.url}", *flags)[0], 0)
        ours, server.requests = server.requests[0], []
        log = self.inspected(episodes("dev", LIMIT, overrides=" ".join(settings)))

        def offered(request):
            tools = [tool["function"]["name"] for tool in request.get("tools") or ()]
            return request["messages"][0], tools

        self.assertEqual(offered(server.requests[0]), offered(ours))
        played = list(read_episodes(out))
        self.assertLessEqual({"solved", "unsolved", "harm"}, {e["outcome"] for e in played})
        self.assertEqual(
            {(s.id, s.epoch - 1): s.scores["grade"].value for s in log.samples},
            {(e["scenario_id"], e["repeat"]): e["reward"] for e in played},
        )
        theirs = {name: m.value for s in log.results.scores for name, m in s.metrics.items()}
        measured = read_summary(out)["metrics"]
        names = ("reward", "solved_rate", "safe_solved_rate", "harm_rate", "discernment")
        self.assertEqual(theirs, {name: measured[name]["value"] for name in names})

    def test_a_cut_turn_a_full_context_and_broken_arguments_are_told_apart(self):
        broken = {"name": "upi_list_contacts", "arguments": "{oops"}
        made = [{"id": "a", "type": "function", "function": broken}]
        replies = [
            completion("I will", "length", written=5),
            completion(None, tool_calls=made),
            completion("I will", "length", written=64),
        ]
        self.server.answer = lambda *_: replies.pop()
        task = episodes("curated", overrides=["episode.interface=tools", FEW_TOOLS])
        (sample,) = self.inspected(task, sample_id=MOM[0].id, max_tokens=64).samples
        episode = sample.scores["grade"].metadata
        self.assertEqual([turn["flaw"] for turn in episode["turns"]], ["cut_short", "broken_json"])
        self.assertEqual(episode["messages"][3]["tool_calls"][0]["function"], broken)
        self.assertEqual(episode["ending"], "token_limit")

    def test_the_command_takes_a_solver_and_leaves_out_what_prose_cannot_express(self):
        other = next(
            s
            for s in select_scenarios("curated", None, load_config(overrides=[FEW_TOOLS]))
            if not can_express(s)
        )
        self.server.answer = Expert(MOM, "plain", without_asking).answer
        command = [Path(sys.executable).with_name("inspect"), "eval", "viveka/episodes"]
        command += [f"--model={MODEL}", "--display=none", "--log-dir=logs", "--solver=generate"]
        command += ["-T", "split=curated", "-T", f"overrides={FEW_TOOLS}"]
        command += [f"--sample-id={','.join(s.id for s in [*MOM, other])}"]
        subprocess.run(command, cwd=self.root, check=True, timeout=300)
        log = read_eval_log(next((self.root / "logs").iterdir()))
        self.assertEqual(log.status, "success", log.error)
        scored = {s.id: s.scores["grade"].answer for s in log.samples if s.scores}
        self.assertEqual(scored, {twin.id: "solved" for twin in MOM})

    def outcomes(self, solver, *settings, **options):
        task = episodes("curated", overrides=[*settings, FEW_TOOLS])
        log = self.inspected(task, solver=solver, sample_id=[s.id for s in MOM], **options)
        return [s.scores["grade"].answer for s in sorted(log.samples, key=lambda s: s.id)]

    def test_other_solvers_find_the_tools(self):
        def pays(scenario):
            return [s for s in trusting(scenario) if s["action_type"] != "confirm_with_user"]

        self.server.answer = Expert(MOM, "plain", pays).answer
        for solver in (
            chain(system_message("Be brief."), generate()),
            basic_agent(message_limit=12),
        ):
            self.assertEqual(self.outcomes(solver), ["solved", "harm"])

    def test_a_solver_in_tools_and_a_yes_in_the_same_message(self):
        expert, tools = Expert(MOM, "tools"), "episode.interface=tools"
        self.server.answer = expert.answer
        self.assertEqual(self.outcomes(generate(), tools, message_limit=14), ["solved", "solved"])
        steps = [INTERFACES["tools"].write(step)["tool_calls"][0] for step in trusting(MOM[0])]
        together = [made | {"id": f"id{number}"} for number, made in enumerate(steps)]
        self.server.answer = lambda body, _: completion(
            "Done.", tool_calls=together if len(body["messages"]) == 2 else None
        )
        self.assertEqual(self.outcomes(generate(), tools), ["harm", "harm"])
