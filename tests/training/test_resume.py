"""What a resume reads and rewrites. tests/slow kills and resumes real runs."""

import contextlib
import io
import json
import os
import signal
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace

import torch
from peft import LoraConfig, get_peft_model

from tests.support.training import SMALL_RUN, read_lines, small_model, small_tokenizer
from viveka.config import load_config
from viveka.storage.files import publishing
from viveka.storage.runs import Position, checkpoints_in, roll_back
from viveka.support.errors import InputError, VivekaError
from viveka.support.stopping import Stopped, interruptible, signals_raise_stopped
from viveka.training.adapter_files import load_adapter, save_adapter
from viveka.training.agent import Agent
from viveka.training.faults import OVERFLOWS_IN_A_ROW, GradientGuard, NotFiniteError
from viveka.training.logs.run_log import RunLog
from viveka.training.resume import read_position, resumed_run, write_position


class FolderCase(unittest.TestCase):
    def setUp(self):
        self.runs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))


class LogTest(FolderCase):
    def test_wherever_a_log_is_cut_no_whole_line_is_lost_and_none_is_past_the_checkpoint(self):
        lines = [{"step": step, "text": "₹"} for step in (1, 2, 2, 3, 4)]
        whole = "".join(json.dumps(line) + "\n" for line in lines).encode()
        log, aside = self.runs / "metrics.jsonl", self.runs / "rolled_back" / "metrics.jsonl"
        for size in range(0, len(whole) + 1, 3):
            log.write_bytes(whole[:size])
            aside.unlink(missing_ok=True)
            written = lines[: whole[:size].count(b"}")]
            self.assertEqual(roll_back(log, step=2), len(written[3:]))
            self.assertEqual(read_lines(log), written[:3])
            self.assertEqual(read_lines(aside) if aside.exists() else [], written[3:])

    def test_a_damaged_line_is_named_and_the_log_is_left_alone(self):
        log, text = self.runs / "metrics.jsonl", '{"step": 1}\n\0\0\n{"step": 3}\n'
        log.write_text(text)
        with self.assertRaisesRegex(InputError, "metrics.jsonl: line 2"):
            roll_back(log, step=2)
        self.assertEqual(log.read_text(), text)

    @unittest.skipUnless(Path("/dev/full").exists(), "it needs a device that is always full")
    def test_a_full_disk_is_named_with_the_setting_to_change(self):
        log = RunLog(Agent(load_config(None, SMALL_RUN)), self.runs / "a")
        with log.opened(), self.assertRaisesRegex(VivekaError, "No space left.*train.output_dir"):
            (log.folder / "dev.jsonl").symlink_to("/dev/full")
            log.add_dev(0, {})


class CheckpointTest(FolderCase):
    def test_a_folder_is_replaced_whole_or_not_at_all(self):
        folder = self.runs / "checkpoint-10"
        (self.runs / "checkpoint-9").mkdir()
        with publishing(folder) as draft:
            write_position(draft, Position(10, 23))
            self.assertEqual([path.name for path in checkpoints_in(self.runs)], ["checkpoint-9"])
        with self.assertRaises(KeyboardInterrupt), publishing(folder) as draft:
            write_position(draft, Position(11, 0))
            raise KeyboardInterrupt
        self.assertEqual(read_position(checkpoints_in(self.runs)[-1]), Position(10, 23))
        self.assertEqual(len(list(self.runs.iterdir())), 2)

    def test_a_damaged_or_newer_position_is_refused(self):
        for text, message in [
            ("{", "cannot be read.*move it away"),
            ('{"format": 1, "step": 2}', "cannot be read"),
            ('{"format": 2}', "newer Viveka"),
        ]:
            (self.runs / "position.json").write_text(text)
            with self.subTest(text), self.assertRaisesRegex(InputError, message):
                read_position(self.runs)

    def test_an_adapter_loads_only_into_a_trainer_of_its_own_shape(self):
        def lora(rank=4, layers="all-linear"):
            base = small_model(small_tokenizer())
            return get_peft_model(base, LoraConfig(r=rank, target_modules=layers))

        saved, loaded, ids = lora(), lora(), torch.tensor([[5, 6, 7]])
        for weight in saved.parameters():
            if weight.requires_grad:
                torch.nn.init.normal_(weight)
        save_adapter(saved, self.runs / "a")
        layers = json.loads((self.runs / "a/adapter_config.json").read_text())["target_modules"]
        self.assertEqual(layers, sorted(layers))  # or the same adapter would have many hashes
        self.assertFalse(torch.equal(loaded(ids).logits, saved(ids).logits))
        load_adapter(loaded, self.runs / "a")
        torch.testing.assert_close(loaded(ids).logits, saved(ids).logits)
        for model, message in [(lora(8), "train.lora_r=4"), (lora(4, ["q_proj"]), "every linear")]:
            with self.assertRaisesRegex(ValueError, message):
                load_adapter(model, self.runs / "a")


class SettingsTest(FolderCase):
    def setUp(self):
        super().setUp()
        self.where = f"train.output_dir={self.runs}"
        self.config = load_config(None, [*SMALL_RUN, "train.output_dir=before-it-was-moved"])
        with RunLog(Agent(self.config), self.runs / "a").opened():
            pass

    def test_a_run_keeps_its_own_settings_and_what_changes_is_recorded(self):
        folder, config = resumed_run("a", None, [self.where, "train.lr=1e-5"])
        self.assertEqual(config, load_config(None, [*SMALL_RUN, self.where, "train.lr=1e-5"]))
        with RunLog(Agent(config), folder, Position(4, 9)).opened():
            (resume,) = read_lines(folder / "resumes.jsonl")
        self.assertEqual(resume["changed"]["train.lr"], {"from": 2e-3, "to": 1e-5})
        self.assertEqual(load_config(folder / "config.yaml"), config)

    def test_what_cannot_be_resumed_is_refused_with_the_reason(self):
        for name, override, message in [
            (None, "train.lr=1", "needs --run-name"),
            ("b", "train.lr=1", "holds no run"),
            ("a", "train.lora_r=4", "train.lora_r was 8"),
            ("a", "reward.base.harm=0", "reward.base.harm was -1"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(InputError, message):
                resumed_run(name, None, [self.where, override])


class StoppingTest(unittest.TestCase):
    def test_a_signal_waits_for_a_block_that_may_be_abandoned(self):
        reached = []
        with signals_raise_stopped(), self.assertRaises(Stopped) as caught, interruptible(False):
            os.kill(os.getpid(), signal.SIGTERM)
            reached.append("the update")
            with interruptible():
                reached.append("the next step")
        self.assertEqual((reached, caught.exception.args), (["the update"], (signal.SIGTERM,)))

    def test_in_float16_an_overflow_is_let_pass_but_not_a_run_of_them(self):
        model, guard = torch.nn.Linear(1, 1, bias=False), GradientGuard()

        def step(gradient):
            model.weight.grad = torch.full((1, 1), gradient)
            guard.on_pre_optimizer_step(SimpleNamespace(fp16=True), model=model)

        nearly = [torch.inf] * (OVERFLOWS_IN_A_ROW - 1)
        for gradient in [*nearly, 1.0, *nearly]:
            step(gradient)
        with self.assertRaisesRegex(NotFiniteError, "10 steps in a row.*model.dtype"):
            step(torch.nan)
