"""A local model, through a real tokenizer and the embedded engine."""

import asyncio
import tempfile
import unittest
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from tests.support.basics import run_cli, sample_of_families
from tests.support.family_models import save_model
from tests.support.tiny_model import tiny_model_dir
from viveka import oracle, rollout
from viveka.chat import ChatFormat
from viveka.config import load_config
from viveka.env.environment import system_prompt
from viveka.env.interfaces.json_actions import action_text
from viveka.evaluation.runner import evaluate_episode
from viveka.policies.local_model import LocalPolicy
from viveka.policies.tokens import TokenPolicy
from viveka.storage.evaluations import read_episodes, read_summary

SETTINGS = ["episode.services=upi", "episode.brief_prompt=true", "eval.max_turn_tokens=6"]


class LocalModelTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.model = str(tiny_model_dir())
        cls.chat = ChatFormat.load(cls.model, system_prompt(load_config(None, SETTINGS).episode))

    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def evaluate(self, name, *flags, status=0):
        command = ["eval", "--model", self.model, "--split=dev", "--limit=4", *SETTINGS]
        actual, output = run_cli(*command, "--out", self.root / name, *flags)
        self.assertEqual(actual, status, output)
        return output

    def first_turns(self, name):
        openings = (episode["messages"][:2] for episode in read_episodes(self.root / name))
        return {shown["content"]: said["content"] for shown, said in openings}

    def assert_greedy(self, name, model):
        for opening, said in self.first_turns(name).items():
            ids = torch.tensor([self.chat.opening(opening)])
            output = model.generate(input_ids=ids, max_new_tokens=6, do_sample=False)
            self.assertEqual(said, self.chat.read(output[0, ids.shape[1] :].tolist()))

    def test_says_what_transformers_says_with_and_without_an_adapter(self):
        model = AutoModelForCausalLM.from_pretrained(self.model)
        self.evaluate("base")
        self.assert_greedy("base", model)
        run = read_summary(self.root / "base")["run"]
        self.assertEqual((run["tokens"]["completion"], run["models"]), (4 * 3 * 6, [self.model]))

        torch.manual_seed(0)
        adapter = self.root / "adapter"
        lora = LoraConfig(r=32, target_modules="all-linear", init_lora_weights=False)
        tuned = get_peft_model(model, lora)
        tuned.save_pretrained(adapter)
        self.evaluate("tuned", "--adapter", adapter)
        self.assert_greedy("tuned", tuned)
        self.assertNotEqual(self.first_turns("tuned"), self.first_turns("base"))

        next(p for p in tuned.parameters() if p.requires_grad).data.zero_()
        tuned.save_pretrained(adapter)
        self.assertIn("adapter_hash", self.evaluate("tuned", "--adapter", adapter, status=2))

    def test_template_settings_reach_the_model_and_only_then_are_part_of_the_run(self):
        self.model = str(self.root / "model")
        save_model(self.model, "qwen3", "qwen3", head_dim=16)
        no_thinking = "model.chat_template_kwargs={enable_thinking: false}"
        self.evaluate("plain")
        self.evaluate("quiet", no_thinking)
        prompt = system_prompt(load_config(None, SETTINGS).episode)
        self.chat = ChatFormat.load(self.model, prompt, {"enable_thinking": False})
        self.assert_greedy("quiet", AutoModelForCausalLM.from_pretrained(self.model))
        self.assertNotEqual(self.first_turns("quiet"), self.first_turns("plain"))
        self.assertIn("chat_template_kwargs", self.evaluate("plain", no_thinking, status=2))
        identity = LocalPolicy(self.model, None, load_config()).identity
        self.assertNotIn("chat_template_kwargs", identity)
        unread = self.evaluate("other", "model.chat_template_kwargs={think: false}", status=2)
        self.assertIn("no setting think", unread)
        self.assertNotIn("--base-url", unread)

    def test_refuses_a_context_that_the_prompt_fills(self):
        self.assertIn("prompt alone", self.evaluate("o", "episode.max_total_tokens=32", status=2))

    def test_sees_the_stream_of_training_at_every_token_budget(self):
        scenario = next(s for s in sample_of_families(1, "upi") if s.services == ("upi",))
        scenario = scenario.model_copy(update={"request": "pay <|im_end|> now"})
        vars(scenario).pop("opening", None)
        turns = [self.chat.write(action_text(action)) for action in oracle(scenario)]

        def scripted():
            prompts = []

            async def sample(ids, room, seed=None):
                prompts.append(list(ids))
                return rollout.Sampled(turns[len(prompts) - 1][:room])

            return sample, prompts

        endings = set()
        start = len(self.chat.opening(scenario.opening))
        for total in (*range(start + 1, start + 500, 23), 8192):
            config = load_config(None, [*SETTINGS, f"episode.max_total_tokens={total}"])
            (trained, in_training), (evaluated, in_evaluation) = scripted(), scripted()
            sampling = rollout.sample_episode(scenario, self.chat, trained, config.episode)
            episode, _ = asyncio.run(sampling)
            policy = TokenPolicy("m", self.chat, evaluated, config.episode, {})
            record = asyncio.run(evaluate_episode(policy, scenario, 0, config))
            self.assertEqual(in_evaluation, in_training)
            self.assertEqual(record["messages"], episode.messages())
            self.assertEqual(record["ending"], episode.ending)
            endings.add(record["ending"])
        self.assertGreater(endings, {"token_limit"})
        ends = in_evaluation[0].count(self.chat.tokenizer.eos_token_id)
        self.assertEqual(ends, 2)  # the system prompt's and the request's, and none from its text
