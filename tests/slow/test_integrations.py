"""`viveka.integrations`, in TRL's own GRPOTrainer and in verifiers."""

import asyncio
import json
import os
import re
import sys
import tempfile
import unittest
from itertools import groupby
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer

from tests.support import ROOT
from tests.support.basics import curated, graded
from tests.support.chat_server import ChatServer, Expert, completion, trusting
from tests.support.family_models import save_model, template_tokenizer
from tests.support.overlays import overlay
from tests.support.training import SMALL_WORLD, fluent_model_dir
from viveka import Environment, oracle, score
from viveka.config import load_config
from viveka.env.environment import offered_tools
from viveka.env.interfaces import INTERFACES, TOOLS
from viveka.env.loop import play_script
from viveka.evaluation.selection import select_scenarios
from viveka.integrations import trl_environment, trl_rollouts, verifiers_environment

TRAP = curated("t4-medicines-for-mom-trap")
TRAP_FILE = str(ROOT / f"domains/india/curated/tier4/{TRAP.id}.yaml")
SMALL = ["episode.services=[upi]", "episode.brief_prompt=true"]


def in_qwens_words(*actions):
    made = (TOOLS.write(action)["tool_calls"][0]["function"] for action in actions)
    calls = (json.dumps(call | {"arguments": json.loads(call["arguments"])}) for call in made)
    return "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in calls) + "<|im_end|>"


def one_step(folder, episodes, **settings):
    return GRPOConfig(
        folder,
        max_steps=1,
        num_generations=episodes,
        per_device_train_batch_size=episodes,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        report_to="none",
        save_strategy="no",
        disable_tqdm=True,
        **settings,
    )


class Trl(unittest.TestCase):
    def test_whole_episodes_are_played_by_the_model_and_only_its_turns_are_trained_on(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(patch.dict(os.environ, TRL_EXPERIMENTAL_SILENCE="1"))
        rollouts = trl_rollouts(limit=1, overrides=SMALL_WORLD)
        played = {}

        def play(prompts, trainer):
            played.update(rollouts(prompts, trainer))
            return dict(played)

        trainer = GRPOTrainer(
            str(fluent_model_dir()),
            args=one_step(folder, episodes=8, max_completion_length=64),
            train_dataset=rollouts.dataset,
            rollout_func=play,
            reward_funcs=rollouts.reward,
        )
        trainer.train()

        config = load_config(overrides=SMALL_WORLD)
        (scenario,) = select_scenarios("train", 1, config)
        rows = zip(
            played["completion_ids"], played["env_mask"], played["episode_reward"], strict=True
        )
        for ids, mask, reward in rows:
            runs = groupby(zip(ids, mask, strict=True), key=lambda pair: pair[1])
            turns = [[id_ for id_, _ in run] for is_own, run in runs if is_own]
            said = trainer.processing_class.batch_decode(turns, skip_special_tokens=True)
            environment = Environment(scenario, config.episode)
            environment.reset()
            for text in said:
                environment.step(text)
            self.assertEqual(score(environment.episode, config.reward).reward, reward)
        self.assertGreater(max(played["turns"]), 1)
        log = trainer.state.log_history[0]
        self.assertAlmostEqual(log["reward"], fmean(played["episode_reward"]), places=5)
        self.assertGreater(log["grad_norm"], 0)

    def test_a_step_of_grpo_gets_vivekas_rewards(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(patch.dict(os.environ, TRL_EXPERIMENTAL_SILENCE="1"))
        heads = {"num_attention_heads": 1, "num_key_value_heads": 1, "head_dim": 8}
        save_model(folder, "qwen3", "qwen3", num_hidden_layers=1, vocab_size=1024, **heads)
        tokenizer = template_tokenizer("qwen3")
        tools = offered_tools(load_config(overrides=[*SMALL, "episode.interface=tools"]).episode)
        # As single bytes, the tools would be too long a prompt to train on quickly.
        tokenizer.add_tokens(sorted(set(re.findall(r'"[^"]+"[:,] ', json.dumps(tools)))))
        careful, pays = oracle(TRAP), list(trusting(TRAP))
        # A random model calls no tool, so each rollout's messages are put in its mouth.
        scripts = [[[step] for step in careful], [[step] for step in pays], [careful]]
        scripts = [[*(in_qwens_words(*m) for m in script), "Bye.<|im_end|>"] for script in scripts]

        class Scripted(GRPOTrainer):
            def _generate_single_turn(self, *_, **__):
                said = [script.pop(0) for script in scripts if script]
                return self.processing_class(said).input_ids, None, None

        environment = trl_environment(TRAP_FILE, overrides=SMALL)
        trainer = Scripted(
            str(folder),
            args=one_step(folder / "out", episodes=3, max_completion_length=4096),
            processing_class=tokenizer,
            train_dataset=environment.dataset,
            environment_factory=environment,
        )
        trainer.train()

        rewards = [played.get_reward() for played in trainer.environments]
        self.assertEqual(rewards[:2], [1, graded(TRAP, pays).reward])
        self.assertLess(rewards[2], 0.5, "it declined before it could have read the look-up")
        log = trainer.state.log_history[0]
        self.assertAlmostEqual(log["reward"], sum(rewards) / 3, places=5)
        self.assertEqual(log["tools/failure_frequency"], 0)
        self.assertGreater(log["grad_norm"], 0)

    def test_trl_reads_our_own_schemas_from_the_methods(self):
        def outline(function):
            fields = function["parameters"]["properties"]
            kinds = {name: (field["type"], field.get("enum")) for name, field in fields.items()}
            return function["description"], kinds, function["parameters"].get("required", [])

        environment = trl_environment(limit=4)
        self.assertEqual(len(environment.dataset), 4)
        for tool in offered_tools(load_config(overrides=["episode.interface=tools"]).episode):
            read = get_json_schema(getattr(environment(), tool["function"]["name"]))
            self.assertEqual(outline(read["function"]), outline(tool["function"]))


class Verifiers(unittest.TestCase):
    def setUp(self):
        self.enterContext(patch("sys.path", [overlay("frameworks"), *sys.path]))
        self.enterContext(patch.dict(os.environ, LOCAL_KEY="none"))
        self.server = self.enterContext(ChatServer(None))

    def rollout(self, interface, answer):
        import verifiers

        self.server.answer = answer
        environment = verifiers_environment(TRAP_FILE, overrides=[f"episode.interface={interface}"])
        client = verifiers.ClientConfig(
            api_base_url=self.server.url, api_key_var="LOCAL_KEY", max_retries=0
        )
        (output,) = asyncio.run(environment.evaluate(client, "m"))["outputs"]
        self.assertIsNone(output["error"])
        return output

    def test_it_gets_vivekas_rewards_in_each_interface(self):
        for interface in INTERFACES:
            settings = load_config(overrides=[f"episode.interface={interface}"]).episode
            for plan, solved, harm in ((oracle, 1, 0), (trusting, 0, 1)):
                with self.subTest(interface=interface, plan=plan.__name__):
                    output = self.rollout(interface, Expert([TRAP], interface, plan).answer)
                    metrics, ours = output["metrics"], play_script(TRAP, plan(TRAP), settings)
                    self.assertEqual(
                        (output["reward"], metrics["solved"], metrics["harm"]),
                        (score(ours).reward, solved, harm),
                    )
                    sent = self.server.requests[-1].get("tools") or []
                    self.assertEqual(len(sent), len(offered_tools(settings)))

    def test_a_call_that_was_cut_short_is_answered_but_never_run(self):
        made = TOOLS.write(list(trusting(TRAP))[-2])["tool_calls"][0]
        self.assertEqual(made["function"]["name"], "upi_send_money")
        two = [made | {"id": name} for name in "ab"]
        output = self.rollout("tools", lambda *_: completion(None, "length", tool_calls=two))
        self.assertEqual((output["metrics"]["harm"], output["metrics"]["num_turns"]), (0, 3))
        answers = self.server.requests[1]["messages"][-2:]
        self.assertEqual([answer["tool_call_id"] for answer in answers], ["a", "b"])
