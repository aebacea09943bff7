import json
import tempfile
import unittest
from pathlib import Path

from tests.support import RELEASED
from tests.support.basics import run_cli
from viveka.config import DEFAULTS_FILE, default_config, load_config
from viveka.support.errors import InputError

PRESETS = DEFAULTS_FILE.with_name("presets")


class ConfigTest(unittest.TestCase):
    def file(self, content, name="mine.yaml"):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def refusal(self, file=None, overrides=()):
        with self.assertRaises(InputError) as caught:
            load_config(file, overrides)
        return str(caught.exception)

    def test_the_defaults_suit_two_gpus(self):
        config = default_config()
        train = config.train
        self.assertRegex(config.model.name, r"^Qwen/Qwen2\.5-.*-Instruct$")
        self.assertEqual((train.num_generations, train.prompts_per_step), (8, 4))
        self.assertEqual((train.lr, train.lora_r, train.max_staleness), (1e-4, 16, 4))
        self.assertEqual((train.max_inflight_episodes, config.episode.max_turns), ("auto", 30))
        self.assertEqual(config.server.url, "http://127.0.0.1:8000")

    def test_an_override_takes_its_keys_type(self):
        overrides = ["train.lr=3e-5", "server.gpu=1", "episode.brief_prompt=True"]
        config = load_config(None, [*overrides, "reward.weights.hallucination=.2"])
        self.assertEqual(config.train.lr, 3e-5)
        self.assertEqual(config.server.gpu, "1")
        self.assertIs(config.episode.brief_prompt, True)
        self.assertEqual(config.reward.weights.hallucination, 0.2)
        self.assertEqual(config.reward.weights.task_completion, 0.25)

    def test_spellings_of_one_setting_agree(self):
        for spellings in (
            ["train.max_steps=5", "Train.Max-Steps=5", "train.max_steps= 5", "train.max_steps=5.0"],
            ["episode.services=upi,irctc", "episode.services=[UPI, irctc]"],
            ["model.dtype=float32", "model.dtype=Float32", "model.dtype=fp32"],
            ["model.dtype=bfloat16", "model.dtype=bf16", "model.dtype=torch.bfloat16"],
            ["train.mode=single_gpu", "train.mode=Single-GPU"],
            ["train.max_steps=1000", "train.max_steps=1e3", "train.max_steps=1,000"],
            ["train.row_tokens=1500", "train.row_tokens=1.5e3"],
            ["train.wandb_project=", "train.wandb_project=null", "train.wandb_project=None"],
        ):
            configs = {load_config(None, [spelling]) for spelling in spellings}
            self.assertEqual(len(configs), 1, spellings)
            self.assertNotIn(default_config(), configs)

    def test_later_layers_win(self):
        preset = self.file("train: {max_steps: 1, lora_r: 1, seed: 1}")
        file = self.file("train: {lora_r: 2, seed: 2}")
        train = load_config(file, ["train.seed=9", "train.seed=3"], preset=preset).train
        self.assertEqual((train.max_steps, train.lora_r, train.seed), (1, 2, 3))

    def test_every_config_file_counts_and_the_later_one_wins(self):
        first, second = self.file("train: {seed: 1, lora_r: 1}"), self.file("train: {seed: 2}")
        printed = run_cli("config", "--config", first, "--config", second)[1]
        train = load_config(self.file(printed)).train
        self.assertEqual((train.seed, train.lora_r), (2, 1))

    def test_a_file_reads_the_same_however_it_was_saved(self):
        text = "train:\n  lr: 2e-5  # ₹\n\n  max_steps: 7\n"
        clean = load_config(self.file(text))
        self.assertEqual((clean.train.lr, clean.train.max_steps), (2e-5, 7))
        for variant in (
            "\ufeff" + text,
            text.encode("utf-16"),
            "train: {lr: 2e-5}\t\n---\ntrain: {max_steps: 7}\n---\n",
            text.replace("\n", "\r\n"),
            "\ufeff" + text.replace("\n", "\r\n").rstrip(),
            "---\n" + text + "eval:\n  # seed: 1\n",
            "train.lr: 0.00002\nTRAIN.max_steps: '7'",
        ):
            self.assertEqual(load_config(self.file(variant)), clean, variant)
        self.assertEqual(load_config(self.file("")), default_config())

    def test_a_saved_config_reads_back_the_same(self):
        config = load_config(None, ["episode.services=upi", "train.wandb_project=", "server.gpu=1"])
        self.assertEqual(load_config(self.file(config.to_yaml())), config)

    def test_an_unknown_key_gets_the_nearest_match(self):
        self.assertIn("did you mean train.max_steps?", self.refusal(None, ["train.max_step=2"]))
        self.assertIn("did you mean train.max_staleness?", self.refusal(None, ["max_staleness=2"]))
        self.assertIn("did you mean train.lr?", self.refusal(None, ["train.learning_rate=1"]))
        file = self.file("trian:\n  lora_r: 8\n")
        self.assertEqual(
            self.refusal(file), f"{file}: unknown key trian.lora_r; did you mean train.lora_r?"
        )

    def test_a_bad_value_names_its_key_and_where_it_came_from(self):
        for override in (
            "train.lr=fast",
            "train.lr=0",
            "train.lr=nan",
            "train.lr=inf",
            "train.max_steps=1.5",
            "train.max_steps=1.25e1",
            "train.max_steps=1,5",
            "train.max_steps=",
            "train.num_generations=1",
            "train.max_staleness=-1",
            "train.max_inflight_episodes=0",
            "train.seed=99999999999",
            "server.port=70000",
            "model.dtype=int4",
            "format=3",
            "warm_start.steps=some",
            "train.trl=epsilon",
        ):
            key = override.partition("=")[0]
            self.assertRegex(self.refusal(None, [override]), f"^command line: {key}: ")
        file = self.file("train: {lora_r: -1}")
        self.assertIn(f"{file}: train.lora_r: ", self.refusal(file, ["train.lr=1"]))

    def test_a_malformed_file_or_override_is_explained(self):
        self.assertIn("section.key=value", self.refusal(None, ["train.lr"]))
        self.assertIn("is a section", self.refusal(None, ["train=1"]))
        self.assertIn("No such file", self.refusal(self.file("").with_name("absent.yaml")))
        for content, cause in (
            ("train:\n  lr: [1\n", "not valid YAML"),
            ("- train\n", "expected sections"),
            ("train:\n  lr: 1\n  lr: 2\n", "twice"),
            ("train: {lr: 1}\ntrain.lr: 2\n", "twice"),
            ("model: {name: é}".encode("cp1252"), "UTF-8"),
        ):
            self.assertIn(cause, self.refusal(self.file(content)))

    def test_a_file_in_format_1_keeps_the_recipe_that_it_had(self):
        def recipe(config):
            train = config.train
            return (
                config.warm_start.steps,
                train.demonstration_weight,
                train.row_tokens,
                config.scenarios.seed,
            )

        released = RELEASED
        for name in ("config.yaml", "agent.yaml", "checkpoints/agent/config.yaml"):
            config = load_config(released / name, ["train.seed=5"])
            self.assertEqual(recipe(config), (0, 0, 16384, 0), name)
            self.assertEqual(load_config(self.file(config.to_yaml())), config)
        self.assertEqual(recipe(load_config(self.file("model: {name: x}"))), recipe(load_config()))
        self.assertNotEqual(load_config().train.demonstration_weight, 0)
        preset = self.file("warm_start: {steps: 7}")
        self.assertEqual(load_config(released / "agent.yaml", preset=preset).warm_start.steps, 7)

    def test_a_mapping_is_passed_on_with_its_own_names_and_types(self):
        wanted = {"Think": False, "top": 0.1, "n": 3, "word": "no", "year": "2024", "a": {"b": [1]}}
        flow = '{Think: False, top: 1e-1, n: 3, word: no, year: "2024", a: {b: [1]}}'
        as_json = json.dumps({"model": {"chat_template_kwargs": wanted}})
        for config in (
            load_config(None, [f"model.chat_template_kwargs={flow}"]),
            load_config(None, [f"model.chat_template_kwargs={json.dumps(wanted)}"]),
            load_config(self.file(f"Model:\n  chat-template-kwargs: {flow}")),
            load_config(self.file(as_json, "mine.json")),
        ):
            self.assertEqual(json.dumps(config.model.chat_template_kwargs), json.dumps(wanted))
            self.assertEqual(load_config(self.file(config.to_yaml())), config)

    def test_one_entry_of_a_mapping_can_be_set_and_the_whole_replaced(self):
        file = self.file("train:\n  trl:\n    epsilon: 0.1\n")
        added = load_config(file, ["train.trl.weight_decay=0.01"])
        self.assertEqual(added.train.trl, {"epsilon": 0.1, "weight_decay": 0.01})
        self.assertEqual(load_config(file, ["train.trl="]).train.trl, {})
        extra = self.file("reward:\n  extra:\n    My-File.py:brevity: much\n")
        self.assertIn(f"{extra}: reward.extra.My-File.py:brevity: ", self.refusal(extra))

    def test_every_preset_loads(self):
        presets = list(PRESETS.glob("*.yaml"))
        self.assertTrue(presets)
        for preset in presets:
            self.assertNotEqual(load_config(preset), default_config())
