"""A run's first check of its server, against real servers that are made to go wrong."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import load_file, save_file

from tests.support import ROOT
from tests.support.basics import run_cli
from tests.support.forks import training_server
from tests.support.training import Proxy
from viveka.config import load_config
from viveka.inference.client import RolloutServer
from viveka.training.asynchronous.server_link import ServerLink

TOY = ROOT / "tests/fixtures/format-1/agent-model"
SETTINGS = [
    *("episode.services=upi", "episode.brief_prompt=true"),
    *("episode.max_turn_tokens=4", "episode.max_total_tokens=96"),
    *("train.max_steps=0", "warm_start.steps=0", "train.wandb_project="),
]


def rewrite(file, change):
    """`change(name, tensor)` gives the tensor to keep."""
    weights = {name: change(name, tensor).clone() for name, tensor in load_file(file).items()}
    file.unlink()
    save_file(weights, file, {"format": "pt"})


def scaled(factor, *kinds):
    """To a trainer, a server that is handed this adapter is one that applies it so."""

    def change(name, tensor):
        chosen = "lora_B" in name and any(kind in name for kind in kinds)
        return tensor * factor if chosen else tensor

    return lambda folder: rewrite(folder / "adapter_model.safetensors", change)


class ProofCase:
    @classmethod
    def setUpClass(cls):
        cls.model = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "model"
        shutil.copytree(TOY, cls.model)
        settings = [*SETTINGS, f"model.name={cls.model}", f"model.dtype={cls.server_dtype}"]
        cls.server = cls.enterClassContext(training_server(settings))
        cls.config = load_config(None, cls.server)

    def train(self, *overrides, spoil=lambda folder: None):
        def before(route, request):
            if route == "/v1/load_lora_adapter":
                spoil(Path(request["lora_path"]))

        runs = self.enterContext(tempfile.TemporaryDirectory())
        proxy = self.enterContext(Proxy(self.config.server.url, runs, before=before))
        where = [f"server.port={proxy.server_port}", f"train.output_dir={runs}"]
        dtype = f"model.dtype={self.trainer_dtype}"
        return run_cli("train", *self.server, dtype, *where, *overrides)

    def assert_stops(self, reason, *overrides, **fault):
        status, output = self.train(*overrides, **fault)
        self.assertEqual(status, 1, output)
        self.assertRegex(output, reason)
        return output

    def test_a_sound_server_passes_at_any_temperature_rank_and_choice_of_layers(self):
        for overrides in (
            [],
            ["train.temperature=0.05", "train.lora_r=1", "train.lora_alpha=512"],
            ["train.lora_targets=k_proj", "train.lora_alpha=1"],
        ):
            with self.subTest(overrides):
                status, output = self.train(*overrides)
                self.assertEqual(status, 0, output)
                self.assertRegex(output, "(?m)^The server applies adapters: .*base model's$")


class Bfloat16Test(ProofCase, unittest.TestCase):
    """Its rounding is the likeliest to hide a fault."""

    trainer_dtype = server_dtype = "bfloat16"

    def test_a_server_that_ignores_the_adapter(self):
        self.assert_stops("the server ignores adapters", spoil=scaled(0, "proj"))

    def test_a_server_that_leaves_out_some_kinds_of_layer(self):
        for kinds in (["k_proj"], ["gate_proj", "up_proj"]):
            with self.subTest(kinds):
                reason = f"does not apply an adapter to {', '.join(kinds)}:.*train.lora_targets"
                self.assert_stops(reason, spoil=scaled(0, *kinds))

    def test_a_server_that_gets_the_scale_wrong(self):
        self.assert_stops("the server applies adapters wrongly", spoil=scaled(0.5, "proj"))

    def test_a_model_that_has_changed_since_the_server_started(self):
        file, draws = self.model / "model.safetensors", torch.Generator().manual_seed(0)
        self.addCleanup(rewrite, file, lambda name, _: load_file(TOY / file.name)[name])
        rewrite(file, lambda _, old: old * (1 + 0.5 * torch.randn(old.shape, generator=draws)))
        self.assert_stops("the server's model is not the trainer's.*start it again")


class Float16ServerTest(ProofCase, unittest.TestCase):
    """As vLLM serves a float32 trainer on a card with no bfloat16."""

    trainer_dtype, server_dtype = "auto", "float16"

    def test_the_trainer_and_the_server_are_left_as_they_were(self):
        claim, states = ServerLink.claim, []

        def state(model):
            weights = {name: weight.clone() for name, weight in model.state_dict().items()}
            modes = [module.training for module in model.modules()]
            return (weights, torch.get_rng_state()), (modes, model.get_base_model().forward)

        def watched(link, model, version):
            states.append(state(model))
            claim(link, model, version)
            states.append(state(model))
            self.assertEqual(
                list(RolloutServer(self.config.server).adapters()), [f"{link.name}-v0"]
            )

        with mock.patch.object(ServerLink, "claim", watched):
            self.assertEqual(self.train()[0], 0)
        tensors, others = zip(*states, strict=True)
        torch.testing.assert_close(*tensors, atol=0, rtol=0)
        self.assertEqual(*others)

    def test_a_rejected_adapter_is_reported_in_the_servers_words(self):
        def as_dora(folder):
            file = folder / "adapter_config.json"
            file.write_text(json.dumps(json.loads(file.read_text()) | {"use_dora": True}))

        def unseen(folder):
            shutil.rmtree(folder, ignore_errors=True)

        for spoil, words in ((as_dora, "400.*plain LoRA"), (unseen, "404.*at the same path")):
            with self.subTest(words):
                output = self.assert_stops(
                    f"the server rejected the adapter: .*{words}", spoil=spoil
                )
                self.assertNotIn("Lost the server", output)
