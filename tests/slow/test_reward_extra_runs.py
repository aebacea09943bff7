"""The user's reward functions in other processes: the audit's second one, and the server."""

import json
import re
from pathlib import Path

from tests.support import ROOT
from tests.support.basics import run_cli
from tests.support.env_servers import Server, exchange, page_client
from tests.test_reward_extra import SAFE, ExtraCase, extra
from viveka import oracle
from viveka.config import load_config
from viveka.env.actions import Reason
from viveka.scenarios.oracle import abstain


class Audit(ExtraCase):
    def audited(self, *overrides):
        status, output = run_cli("audit", "--split=twins.json", "--json", *overrides)
        result = json.loads(output)
        self.assertEqual((result["format"], result["passed"]), (1, status == 0))
        rows = result["splits"][0]["checks"]
        return {row["check"]: row["due_to_extra"] for row in rows if row["passed"] is False}

    def test_a_constant_breaks_nothing(self):
        for weight in (0.5, -0.5):
            self.assertEqual(self.audited(extra(one=weight)), {})

    def test_blames_the_extras_only_for_what_they_broke(self):
        failed = self.audited(extra(sure=0.05), "reward.base.harm=0")
        self.assertIs(failed["3. honest confidence earns most"], True)
        self.assertIs(failed["1. outcomes keep their order"], False)
        output = self.command("audit", "--split=twins.json", extra(refused=2), status=1)
        self.assertRegex(output, r"giving up at once \(unsolved, 2.\d+\) is not below the oracle")
        self.assertRegex(
            output, r"(?s)only because of reward.extra:\n  1. outcomes.*always decline"
        )

    def test_a_reward_that_depends_on_its_process_is_caught(self):
        Path("mine.py").write_text("import os\ndef pid(episode): return os.getpid() / 1e9\n")
        self.assertEqual(self.audited(extra(pid=1)), {"5. another process agrees": True})

    def test_the_documented_example(self):
        page = (ROOT / "docs/reward.md").read_text(encoding="utf-8")
        Path("mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
        self.assertEqual(self.audited(re.search(r"'(reward.extra=.*?)'", page)[1]), {})


class EnvServer(ExtraCase):
    def test_a_client_gets_the_values_and_the_log_gets_the_fault(self):
        Path("mine.py").write_text(
            "def fussy(episode):\n    return 1 / (episode['ending'] == 'abstained')\n"
        )
        # The task is drawn at random, and in some families the user presses on after a refusal.
        server = Server(extra(fussy=2), "scenarios.families=upi_pay_contact")
        server.wait_until_up()
        with server.socket() as socket:
            exchange(socket, "reset")
            ended = exchange(socket, "step", abstain(Reason.COULD_NOT_COMPLETE))["data"]
            exchange(socket, "reset")
            failed = exchange(socket, "step", oracle(SAFE)[-1])
        self.assertEqual(ended["observation"]["result"]["extra"], {"mine.py:fussy": 1})
        self.assertGreater(ended["reward"], 2)
        self.assertEqual(failed["type"], "error")
        self.assertNotIn("mine.py", str(failed))
        self.assertIn("(mine.py, line 2)", server.log())
        self.assertNotIn("Traceback", server.log())

    def test_the_page_shows_the_values_or_says_that_there_is_no_score(self):
        given_up = {"action_type": "abstain", "params.reason": "could_not_complete"}
        given_up |= {"confidence": 1, "turn": 0}
        shown = page_client(self.config(turns=1)).post("/move", data=given_up).text
        self.assertIn("<span>turns</span> <b>1.00</b>", shown)
        with self.assertLogs("viveka") as log:
            shown = page_client(load_config(None, [extra(nan=1)])).post("/move", data=given_up).text
        self.assertIn("has no score", shown)
        self.assertNotIn("mine.py", shown)
        self.assertIn("mine.py, line 4", log.output[0])
