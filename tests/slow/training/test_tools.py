"""A real run in the `tools` interface, through Qwen3's chat template with its thinking off."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from transformers import AutoTokenizer

from tests.support.basics import run_cli
from tests.support.forks import training_server
from tests.support.training import SMALL_RUN, Proxy, fluent_model_dir, read_lines
from viveka.config import load_config
from viveka.storage.evaluations import read_episodes
from viveka.training.asynchronous.trainer import AsyncTrainer

TOOLS = (
    "episode.interface=tools",
    "episode.max_turn_tokens=96",
    "model.chat_template_kwargs={enable_thinking: false}",
)
RUN = ["train.max_steps=2", "warm_start.steps=1", "warm_start.episodes_per_step=2"]
RUN += ["warm_start.lr=1e-5", "train.temperature=0.7", "watch.every_steps=0"]


class ToolsTest(unittest.TestCase):
    def setUp(self):
        self.model = fluent_model_dir(*TOOLS)
        self.settings = [*SMALL_RUN, *TOOLS, f"model.name={self.model}", "model.dtype=float32"]
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_calls_are_played_and_their_sampled_ids_reach_the_loss(self):
        settings = self.enterContext(training_server(self.settings))
        proxy = self.enterContext(Proxy(load_config(None, settings).server.url, self.scratch))
        in_loss, compute_loss = [], AsyncTrainer.compute_loss

        def watched(trainer, model, inputs, **other):
            targets = inputs["shift_labels"].gather(1, inputs["token_index"])
            for episode in inputs["segment_id"].unique():
                in_loss.append(targets[inputs["segment_id"] == episode].tolist())
            return compute_loss(trainer, model, inputs, **other)

        where = [f"server.port={proxy.server_port}", f"train.output_dir={self.scratch}"]
        with mock.patch.object(AsyncTrainer, "compute_loss", watched):
            status, output = run_cli("train", "--run-name=run", *settings, *RUN, *where)
        self.assertEqual(status, 0, output)

        episodes = read_lines(self.scratch / "run/rollouts.jsonl")
        self.assertEqual({episode["interface"] for episode in episodes}, {"tools"})
        called = [e for e in episodes if e["turns"][0].get("operation") == "upi.check_balance"]
        self.assertGreater(2 * len(called), len(episodes))
        self.assertEqual({episode["messages"][2]["role"] for episode in called}, {"tool"})

        # What the server sampled in each episode, put together from its own record of the turns.
        sampled = {}
        for _, prompt, ids, _ in sorted(proxy.turns, key=lambda turn: len(turn[1])):
            before = [ids for seen, ids in sampled.items() if tuple(prompt[: len(seen)]) == seen]
            sampled[(*prompt, *ids)] = max(before, key=len, default=[]) + ids
        self.assertEqual(len(in_loss), sum(episode["trained"] for episode in episodes))
        for ids in in_loss:
            self.assertIn(ids, list(sampled.values()))

        # The prompts are made in another process, which must get the template's settings.
        decode = AutoTokenizer.from_pretrained(self.model).decode
        for _, prompt, _, _ in proxy.turns:
            self.assertRegex(decode(prompt), r"(?s)<tools>.*assistant\n<think>\n\n</think>\n\n\Z")

    def test_a_local_model_is_evaluated_in_tools_and_in_plain(self):
        # The tools of `plain` are not one token in this vocabulary, so they need more positions.
        model = shutil.copytree(self.model, self.scratch / "model")
        shape = json.loads((model / "config.json").read_text())
        (model / "config.json").write_text(json.dumps(shape | {"max_position_embeddings": 8192}))
        flags = ["eval", "--model", model, "--split=train", "--limit=2", *self.settings]
        status, output = run_cli(*flags, "--out", self.scratch / "tools")
        self.assertEqual(status, 0, output)
        first = [episode["turns"][0] for episode in read_episodes(self.scratch / "tools")]
        self.assertEqual([turn.get("operation") for turn in first], ["upi.check_balance"] * 2)

        plain = [*flags, "--out", self.scratch / "plain", "episode.interface=plain"]
        status, output = run_cli(*plain)
        self.assertEqual(status, 2, output)
        (enough,) = (word.rstrip(",") for word in output.split() if "max_total_tokens=" in word)
        status, output = run_cli(*plain, enough, "episode.max_turns=1", "--limit=1")
        self.assertEqual(status, 0, output)
        self.assertEqual({e["interface"] for e in read_episodes(self.scratch / "plain")}, {"plain"})

    def test_plain_is_refused_before_anything_loads(self):
        for command in ("train", "demo"):
            settings = ["episode.interface=plain", f"model.name={self.scratch}"]
            status, output = run_cli(command, *settings, f"train.output_dir={self.scratch}")
            self.assertEqual((status, list(self.scratch.iterdir())), (2, []))
            self.assertIn("train in json or tools", output)
