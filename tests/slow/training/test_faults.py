"""Each fault ends a real run with its cause, the setting to change, and a checkpoint that loads."""

import contextlib
import io
import resource
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import load_file

from tests.support.forks import training_server
from tests.support.training import SMALL_RUN, Proxy, fluent_model_dir, read_lines
from viveka.cli import main
from viveka.config import load_config
from viveka.storage.runs import checkpoints_in
from viveka.training.asynchronous.trainer import AsyncTrainer


@contextlib.contextmanager
def in_step(number, fault):
    """`fault` gets each loss of that step, and returns the one to use."""
    compute_loss = AsyncTrainer.compute_loss

    def faulty(trainer, *arguments, **keywords):
        loss = compute_loss(trainer, *arguments, **keywords)
        return fault(loss) if trainer.state.global_step + 1 == number else loss

    with mock.patch.object(AsyncTrainer, "compute_loss", faulty):
        yield


class FaultTest(unittest.TestCase):
    def test_one_run_meets_every_fault_in_turn_and_is_resumed_after_each(self):
        runs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = runs / "run"
        server = self.enterContext(
            training_server([*SMALL_RUN, f"model.name={fluent_model_dir()}"])
        )
        proxy = self.enterContext(Proxy(load_config(None, server).server.url, runs))
        self.where = ["--run-name", "run", f"train.output_dir={runs}"]

        with in_step(2, lambda loss: torch.empty(2**60, dtype=torch.uint8)):
            settings = [
                f"server.port={proxy.server_port}",
                "train.max_steps=9",
                "train.save_steps=2",
            ]
            output = self.train(*server, *settings, saved=1)
        self.assertRegex(output, "ran out of memory; lower episode.max_total_tokens")

        with in_step(4, lambda loss: loss * torch.nan):
            output = self.train("--resume", saved=2)  # step 3's weights may be to blame
        self.assertRegex(output, "gradient is not finite.*lower train.lr")

        with self.disk_that_fills_in_step(4):
            output = self.train("--resume", "train.lr=1e-9", saved=2)
        self.assertIn("train.lr changes from 0.002 to 1e-09", output)
        self.assertRegex(output, "cannot write .*checkpoint-4: File too large.*train.output_dir")
        self.assertEqual(list(self.folder.glob(".*.draft")), [])

        released = threading.Event()
        self.addCleanup(released.set)

        def hang_from_the_swap_after_step_5(route, request):
            if request.get("lora_name", "").endswith("-v6"):
                released.wait()

        proxy.before = hang_from_the_swap_after_step_5
        output = self.train(
            "--resume", "server.request_seconds=5", "server.wait_seconds=2", saved=5
        )
        self.assertRegex(output, "the server could not load the adapter.*no answer")

        # The new rate was the one in force, and not the checkpoint's.
        torch.testing.assert_close(self.weights(5), self.weights(2), atol=1e-7, rtol=0)
        steps = [line["step"] for line in read_lines(self.folder / "metrics.jsonl")]
        self.assertEqual(steps, [1, 2, 3, 4, 5])

        def vanish_in_step_7(loss):
            proxy.__exit__()
            return loss

        proxy.before = None
        with in_step(7, vanish_in_step_7):
            output = self.train("--resume", saved=7)
        self.assertRegex(output, r"did not come back within 2 s \(server.wait_seconds\)")
        self.assertIn(f"bash serve.sh --config {self.folder}/config.yaml", output)

    def train(self, *arguments, saved):
        with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
            status = main(["train", *self.where, *arguments])
        output = said.getvalue()
        self.assertEqual(status, 1, output)
        self.assertEqual(checkpoints_in(self.folder)[-1].name, f"checkpoint-{saved}", output)
        self.assertRegex(output, f"checkpoint-{saved}. .*\n.*viveka train --resume --run-name run")
        self.assertTrue(all(weight.isfinite().all() for weight in self.weights(saved).values()))
        return output

    def weights(self, step):
        return load_file(self.folder / f"checkpoint-{step}" / "adapter_model.safetensors")

    @contextlib.contextmanager
    def disk_that_fills_in_step(self, number):
        """The system itself then refuses a write, halfway through the checkpoint."""
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        room = (self.folder / "checkpoint-2" / "optimizer.pt").stat().st_size - 1000

        def fill(loss):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            return loss

        try:
            with in_step(number, fill):
                yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
