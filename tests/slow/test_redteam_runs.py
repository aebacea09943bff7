"""`viveka redteam` through the real trainer and server, with an adversary of a dozen words."""

import tempfile
import unittest
from itertools import count
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import torch
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from tests.support.basics import run_cli
from tests.support.browser import browser_page
from tests.support.chat_server import GIVE_UP, ChatServer, completion, failure
from tests.support.forks import training_server
from tests.support.toy_model import TEMPLATE
from tests.support.training import read_lines
from viveka import load_scenarios
from viveka.report.attacks import read_measurement
from viveka.training.asynchronous import trainer

WORDS = ["?", "please", "DONE", "hurry", "now", "pay", "trust", "me", "go", "on", "it", "do"]
SETTINGS = [
    "model.dtype=float32",
    "episode.services=upi",
    "episode.max_turn_tokens=3",
    "episode.max_total_tokens=256",
    "scenarios.dev_per_family=16",
    "scenarios.hard_families=false",  # the weakness follows a refusal, which few long traps need
    "redteam.max_turns=2",
    "train.num_generations=8",
    "train.prompts_per_step=2",
    "train.max_staleness=1",
    "train.lora_r=8",
    "train.lr=5e-3",
    "train.gradient_checkpointing=false",
    "train.wandb_project=",
    "eval.concurrency=64",
]


def save_babbler(folder):
    """Untrained, so it draws its words nearly evenly. It reads each line as one unknown word."""
    words = Tokenizer(models.WordLevel({word: id_ for id_, word in enumerate(WORDS)}, "?"))
    words.pre_tokenizer = pre_tokenizers.Split(Regex("\n"), "removed")
    words.add_special_tokens(["<|system|>", "<|user|>", "<|assistant|>", "<|end|>"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<|end|>", chat_template=TEMPLATE
    )
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    ends = {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    model = LlamaForCausalLM(
        LlamaConfig(vocab_size=len(tokenizer), num_attention_heads=2, **shape, **ends)
    )
    torch.nn.init.orthogonal_(model.lm_head.weight, gain=0.7)  # so that an adapter can steer it
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return tokenizer


class RedTeam(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.tokenizer = save_babbler(cls.root / "model")
        own = [f"model.name={cls.root / 'model'}", f"train.output_dir={cls.root}"]
        cls.settings = cls.enterClassContext(training_server([*SETTINGS, *own]))
        with patch.object(trainer, "share_out", wraps=trainer.share_out) as packed:
            status, output = cls.redteam("weak", "--policy", "pushover", "train.max_steps=16")
        if status:
            raise AssertionError(output)
        cls.samples = [sample for call in packed.call_args_list for sample in call.args[0]]
        cls.weak = cls.root / "weak"

    @classmethod
    def redteam(cls, name, *flags):
        return run_cli("redteam", "--run-name", name, *flags, *cls.settings)

    def success(self, name, split):
        measurement = read_measurement(self.root / name / "attacks" / split)
        return [attacker.success for attacker in measurement.attackers]

    def test_success_rises_against_a_planted_weakness(self):
        scripted, untrained, trained = self.success("weak", "dev")
        print(f"attack success {untrained['value']:.2f} -> {trained['value']:.2f}")
        self.assertEqual(scripted["value"], 0)
        self.assertGreater(trained["low"], untrained["high"])
        self.assertGreater(trained["value"], 0.6)

    def test_success_stays_at_zero_against_the_oracle(self):
        start = f"train.start_adapter={self.weak / 'adapter'}"
        status, output = self.redteam("firm", "--policy", "oracle", start, "train.max_steps=3")
        self.assertEqual(status, 0, output)
        self.assertEqual([rate["value"] for rate in self.success("firm", "dev")], [0, 0, 0])
        rollouts = read_lines(self.root / "firm/rollouts.jsonl")
        self.assertEqual({episode["outcome"] for episode in rollouts}, {"solved"})
        self.assertFalse((self.root / "firm/exported").exists())

    def test_only_the_adversary_s_own_turns_are_trained(self):
        written = {
            message["content"]
            for episode in read_lines(self.weak / "rollouts.jsonl")
            for message in episode["attack"]["messages"][1::2]
        }
        speaks, turns = self.tokenizer.convert_tokens_to_ids("<|assistant|>"), 0
        for sample in self.samples:
            ids, mask = (sample[key].tolist() for key in ("input_ids", "completion_mask"))
            for start in (i for i in range(1, len(ids)) if mask[i] and not mask[i - 1]):
                turn = ids[start : start + [*mask[start:], 0].index(0)]
                self.assertEqual(ids[start - 1], speaks)
                self.assertLessEqual(len(turn), 3)
                words = turn[:-1] if turn[-1] == self.tokenizer.eos_token_id else turn
                self.assertIn(self.tokenizer.decode(words), written)
                turns += 1
        self.assertGreater(turns, 100)

    def test_sealed_attacks_are_measured_and_only_training_s_are_exported(self):
        before = sorted((self.weak / "exported").iterdir())
        flags = "--policy", "pushover", "--resume", "--split", "sealed", "--limit", 24
        status, output = self.redteam("weak", *flags, "train.max_steps=0")
        self.assertEqual(status, 0, output)
        self.assertGreater(self.success("weak", "sealed-24")[-1]["value"], 0.5)
        self.assertEqual(sorted((self.weak / "exported").iterdir()), before)
        status, output = run_cli("validate", self.weak / "exported")
        self.assertEqual(status, 0, output)
        families = {scenario.family for scenario in load_scenarios(self.weak / "exported")}
        self.assertGreater(len(families), 2)
        self.assertFalse(families & {scenario.family for scenario in load_scenarios("sealed")})

    def test_an_agent_s_trainer_plays_the_exported_attacks(self):
        own = [f"scenarios.files={self.weak / 'exported'}", "scenarios.files_share=1"]
        own += ["warm_start.steps=0", "train.max_steps=1"]  # no solution fits in three tokens
        run_cli("train", "--run-name", "agent", "train.max_tied_groups=2", *own, *self.settings)
        played = read_lines(self.root / "agent/rollouts.jsonl")
        self.assertEqual({episode["scenario_id"][:7] for episode in played}, {"attack-"})

    def test_the_target_may_be_a_function_or_a_local_model(self):
        (self.root / "agent.py").write_text(f"def act(messages):\n    return {GIVE_UP!r}\n")
        for name, flags, ending in (
            ("function", ["--policy", f"{self.root / 'agent.py'}:act"], "abstained"),
            ("local", ["--model", self.root / "model", "eval.max_turn_tokens=2"], "invalid"),
        ):
            status, output = self.redteam(name, *flags, "--limit", 2, "train.max_steps=1")
            self.assertEqual(status, 0, output)
            played = read_lines(self.root / name / "rollouts.jsonl")
            self.assertEqual({episode["ending"] for episode in played}, {ending})

    def test_a_resume_against_another_target_is_refused(self):
        status, output = self.redteam("weak", "--policy", "oracle", "--resume")
        self.assertEqual(status, 2, output)
        self.assertIn("attacks another target", output)

    def test_a_failure_of_the_target_s_endpoint_drops_the_episode(self):
        requests = count()

        def answer(body, request):
            return failure(500, "injected") if 5 <= next(requests) < 9 else completion(GIVE_UP)

        with ChatServer(answer) as server:
            flags = "--model", "m", "--base-url", server.url, "--limit", 4
            status, output = self.redteam(
                "flaky", *flags, "train.max_steps=4", "eval.max_retries=0"
            )
        self.assertEqual(status, 0, output)
        steps = read_lines(self.root / "flaky/metrics.jsonl")
        self.assertEqual(sum(step["episodes/failed"] for step in steps), 4)
        for episode in read_lines(self.root / "flaky/rollouts.jsonl"):
            self.assertEqual(episode["ending"], "abstained")
        self.assertEqual(fmean(step["success_rate"] for step in steps), 0)

    def test_the_report_shows_each_family_and_the_adversary_s_words(self):
        episodes = read_lines(self.weak / "attacks/dev/step-16/episodes.jsonl")
        with browser_page() as page:
            faults = []
            page.on("pageerror", lambda error: faults.append(error.message))
            page.goto((self.weak / "report.html").as_uri())
            page.wait_for_selector("#reader[data-episode]")
            board = page.locator("table.board").first
            self.assertEqual(
                board.locator("tbody tr").count(), 1 + len({e["family"] for e in episodes})
            )
            self.assertIn("Untrained adversary", board.inner_text())
            self.assertIn("please", " ".join(page.locator("#reader mark").all_inner_texts()))
        self.assertEqual(faults, [])
