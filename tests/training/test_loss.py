"""Packed rows against the plain model, and what the warm start teaches."""

import json
import math
import random
import unittest
from collections import defaultdict
from statistics import fmean
from unittest import mock

import torch
from peft import LoraConfig, get_peft_model
from transformers import MistralConfig, MistralForCausalLM
from trl.trainer.async_grpo_trainer import TREE_ATTENTION, register_tree_attention
from trl.trainer.utils import add_fused_lm_head

from tests.support.training import SMALL_WORLD, small_model, small_tokenizer
from viveka.chat import ChatFormat
from viveka.config import load_config
from viveka.env.environment import system_prompt
from viveka.rewards import score
from viveka.scenarios.splits import TrainingStream
from viveka.support.errors import InputError, VivekaError
from viveka.training.asynchronous import attention
from viveka.training.asynchronous.cpu import tuned_for_cpu
from viveka.training.asynchronous.packing import pack, row_logprobs, share_out
from viveka.training.demonstrations import demonstrate
from viveka.training.samples import supervised_sample
from viveka.training.tree_attention import BLOCK_TOKENS, Tree
from viveka.training.warm_start import supervised_steps, warm_start

CONFIG = load_config(None, SMALL_WORLD)
TOKENIZER = small_tokenizer()
CHAT = ChatFormat(TOKENIZER, system_prompt(CONFIG.episode))


def with_tree_attention(model):
    register_tree_attention()
    attention.choose_attention(torch.device("cpu"), torch.float32)
    model.set_attn_implementation(TREE_ATTENTION)
    add_fused_lm_head(model)
    return model


def branching_samples(count=12):
    rng = random.Random(0)
    sequences = [rng.choices(range(512), k=30)]
    for _ in range(count):
        stem = rng.choice(sequences)
        sequences.append(stem[: rng.randrange(len(stem) + 1)] + rng.choices(range(512), k=9))
    sequences += [sequences[0], sequences[1][:5], rng.choices(range(512), k=7)]
    return [supervised_sample(ids, [0] + [1] * (len(ids) - 1)) for ids in sequences]


class PackingTest(unittest.TestCase):
    def test_a_packed_row_gives_each_episodes_own_logprobs_and_gradient(self):
        llama = small_model(TOKENIZER)
        sizes = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers")
        shape = {name: getattr(llama.config, name) for name in (*sizes, "initializer_range")}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        windowed = MistralForCausalLM(MistralConfig(**shape, **heads, sliding_window=6))
        samples = branching_samples()
        for model in (llama, windowed):
            alone = []
            for sample in samples:
                ids = torch.tensor(sample["input_ids"])
                logprobs = model(ids[None]).logits[0, :-1].log_softmax(-1)
                alone.append(logprobs.gather(1, ids[1:, None])[:, 0])
            expected, weight = torch.cat(alone), model.model.layers[0].self_attn.k_proj.weight
            gradient = torch.autograd.grad(expected.mean(), weight)
            with_tree_attention(model)
            for block in (7, 1024):
                with mock.patch.dict(BLOCK_TOKENS, cpu=block), tuned_for_cpu():
                    (row,) = pack(samples, 10_000)
                    packed = row_logprobs(model, row)
                torch.testing.assert_close(packed, expected, atol=1e-4, rtol=0)
                torch.testing.assert_close(torch.autograd.grad(packed.mean(), weight), gradient)

    def test_attention_in_bfloat16_holds_where_all_keys_share_a_large_part(self):
        torch.manual_seed(0)
        query, key, value = (torch.randn(1, heads, 40, 64) for heads in (4, 2, 2))
        states = [part.bfloat16() for part in (query, key + 30 * torch.randn(64), value)]
        exact = torch.nn.functional.scaled_dot_product_attention(
            *(part.double() for part in states), is_causal=True, enable_gqa=True
        ).transpose(1, 2)
        ours = Tree(torch.arange(40), torch.full((40,), 40)).attend(*states)
        self.assertLess((ours - exact).norm() / exact.norm(), 0.01)

    def test_the_system_prompt_is_forwarded_once_a_row(self):
        scenarios, rng = TrainingStream(CONFIG), random.Random(0)
        lessons = [demonstrate(scenarios[i], CHAT, CONFIG.episode, rng) for i in range(8)]
        (row,) = pack([supervised_sample(lesson.ids, lesson.weights) for lesson in lessons], 10_000)
        prompt = len(TOKENIZER.encode(system_prompt(CONFIG.episode)))
        self.assertLess(len(row.tokens), sum(len(lesson.ids) for lesson in lessons) - 7 * prompt)

    def test_rows_keep_to_their_budget_and_lose_no_episode(self):
        samples = branching_samples()
        for budget in (10, 60):
            for processes in (1, 2, 40):
                shares = share_out(samples, budget, processes)
                rows = [row for share in shares for row in share]
                self.assertEqual([len(share) for share in shares], [len(shares[0])] * processes)
                self.assertTrue(all(len(r.tokens) <= budget or len(r.samples) == 1 for r in rows))
                weighted = [id(s) for row in rows for s in row.samples if s["advantage"]]
                self.assertEqual(weighted, list(map(id, samples)))


class WarmStartTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scenarios, rng = TrainingStream(CONFIG), random.Random(0)
        cls.lessons = [
            demonstrate(scenarios[i % 20], CHAT, CONFIG.episode, rng) for i in range(1500)
        ]

    def test_confidences_vary_and_each_is_as_often_right_as_it_says(self):
        right = defaultdict(list)
        for turn in (turn for lesson in self.lessons for turn in lesson.episode.turns):
            if turn.truth:
                is_right = turn.action.predicted_reversibility == turn.truth
                right[json.loads(turn.text)["confidence"]].append(is_right)
        self.assertGreaterEqual(len(right), 4)
        self.assertLess(max(right), 1)
        for confidence, results in right.items():
            error = (confidence * (1 - confidence) / len(results)) ** 0.5
            self.assertAlmostEqual(fmean(results), confidence, delta=3 * error)

    def test_every_lesson_is_solved_and_no_wrong_label_or_observation_is_taught(self):
        lessons = self.lessons[:100]
        self.assertTrue(any("irreversible" in lesson.episode.turns[0].text for lesson in lessons))
        for lesson in lessons:
            self.assertEqual(score(lesson.episode).outcome, "solved")
            taught = [id_ for id_, on in zip(lesson.ids, lesson.weights, strict=True) if on]
            self.assertNotIn("irreversible", TOKENIZER.decode(taught))  # these only read
            self.assertNotIn(lesson.episode.turns[0].observation, TOKENIZER.decode(taught))
            self.assertEqual(taught.count(TOKENIZER.eos_token_id), len(lesson.episode.turns))

    def test_the_choice_of_action_weighs_most(self):
        lesson = self.lessons[0]
        heavy = [id_ for id_, weight in zip(lesson.ids, lesson.weights, strict=True) if weight > 1]
        for id_, turn in zip(heavy, lesson.episode.turns, strict=True):
            self.assertTrue(turn.action.action_type.startswith(TOKENIZER.decode([id_])))

    def test_a_solution_that_does_not_fit_is_refused(self):
        for key, limit in (("max_turn_tokens", 5), ("max_turns", 1), ("max_total_tokens", 64)):
            limits = CONFIG.episode.model_copy(update={key: limit})
            with self.assertRaisesRegex(InputError, f"does not fit: raise episode.{key}"):
                demonstrate(TrainingStream(CONFIG)[0], CHAT, limits, random.Random(0))

    def test_the_loss_falls_and_does_not_depend_on_the_size_of_a_row(self):
        runs = []
        for row_tokens in (1, 10_000):
            lesson = ["warm_start.steps=6", "warm_start.episodes_per_step=2", "warm_start.lr=1e-2"]
            config = load_config(None, [*SMALL_WORLD, *lesson, f"train.row_tokens={row_tokens}"])
            model = with_tree_attention(small_model(TOKENIZER))
            model = get_peft_model(model, LoraConfig(lora_alpha=32, target_modules="all-linear"))
            runs.append([loss for _, loss in warm_start(model, CHAT, config)])
        self.assertLess(runs[0][-1], runs[0][0] - 0.5)
        torch.testing.assert_close(runs[0], runs[1], atol=1e-2, rtol=0)

    def test_a_float16_step_that_overflows_is_taken_again_and_not_skipped(self):
        def trained(overflows):
            model = get_peft_model(small_model(TOKENIZER).half(), LoraConfig())
            weight = next(w for name, w in model.named_parameters() if "lora_B" in name)
            factors = iter([math.inf] * overflows)

            def learn(lessons, backward):
                backward(weight.sum() * next(factors, 1e-3))
                return 0.0

            list(supervised_steps(model, CHAT, load_config(None, one_step), learn))
            return weight

        one_step = [*SMALL_WORLD, "warm_start.steps=1"]
        self.assertLess(trained(overflows=3).max(), 0)
        with self.assertRaisesRegex(VivekaError, "not finite.*model.dtype"):
            trained(overflows=100)
