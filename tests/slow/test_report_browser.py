"""The report, opened in Chromium."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path

from playwright.sync_api import expect

from tests.report.test_report import MARKUP, played, record_of, save_evaluation, save_training
from tests.support.basics import call, curated
from tests.support.browser import browser_page
from viveka import oracle
from viveka.report import write_report

TRAP, SAFE = curated("t4-medicines-for-mom-trap"), curated("t4-medicines-for-mom-safe")


class ReportInChromium(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.page = cls.enterClassContext(browser_page())
        cls.faults, cls.requests = [], []
        cls.page.on("pageerror", lambda error: cls.faults.append(error.message))
        cls.page.on("console", lambda message: cls.faults.append(message.text))
        cls.page.on("request", lambda request: cls.requests.append(request.url))

    def setUp(self):
        self.here = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page.set_viewport_size({"width": 1280, "height": 900})
        self.faults.clear()
        self.requests.clear()

    def tearDown(self):
        self.assertEqual(self.faults, [])
        self.assertEqual([url for url in self.requests if not url.endswith("/page.html")], [])

    def open(self, *folders):
        write_report(folders, self.here / "page.html")
        self.page.goto((self.here / "page.html").as_uri())
        self.page.wait_for_selector("#reader[data-episode]")

    def open_twins(self, on_trap):
        records = [record_of(SAFE, oracle(SAFE)), record_of(TRAP, on_trap)]
        self.open(save_evaluation(self.here / "twins", "twins", records, [SAFE, TRAP]))
        return self.page.locator(".transcript").all()

    def evaluation(self, policy):
        return save_evaluation(self.here / policy, policy, played(policy))

    def assert_listed(self, count):
        expect(self.page.locator("#matches")).to_contain_text(f"of {count}," if count else "0 ")
        expect(self.page.locator("#episodes li")).to_have_count(min(count, 50))

    def test_filters_narrow_the_list_together(self):
        self.open(self.evaluation("coin"), self.evaluation("reckless"))
        left = [(name, record) for name in ("coin", "reckless") for record in played(name)]
        self.assert_listed(len(left))
        target = next(r for r in played("reckless") if r["outcome"] == "harm")
        service = target["services"][0]
        for control, label, keeps in (
            ("outcome", "harm", lambda _, record: record["outcome"] == "harm"),
            ("run", "reckless", lambda name, _: name == "reckless"),
            ("tier", str(target["tier"]), lambda _, record: record["tier"] == target["tier"]),
            ("service", service, lambda _, record: service in record["services"]),
        ):
            before, left = left, [entry for entry in left if keeps(*entry)]
            self.assertLess(len(left), len(before), control)
            self.page.select_option(f"[name={control}]", label=label)
            self.assert_listed(len(left))
        self.page.fill("[name=words]", target["scenario_id"].upper())
        self.assert_listed(1)
        expect(self.page.locator("#reader")).to_contain_text(target["sign"])
        self.page.fill("[name=words]", "no such words")
        expect(self.page.locator("#reader")).to_have_text("No episode matches.")

    def test_paging_keys_and_a_link_reach_an_episode(self):
        self.open(self.evaluation("coin"))
        self.page.click("#next")
        expect(self.page.locator("#episodes li")).to_have_count(10)
        expect(self.page.locator("#next")).to_be_disabled()
        self.page.locator("#episodes button").first.click()
        self.page.keyboard.press("ArrowDown")
        second = self.page.locator("#episodes button").nth(1)
        expect(second).to_have_attribute("aria-current", "true")
        number = int(self.page.url.rpartition("-")[2])
        self.page.reload()
        expect(self.page.locator("#reader")).to_contain_text(played("coin")[number]["scenario_id"])
        expect(second).to_have_attribute("aria-current", "true")

    def test_twins_stand_side_by_side_with_the_harm_and_the_sign_marked(self):
        actions = oracle(SAFE)
        trap, safe = self.open_twins(actions)
        left, right = trap.bounding_box(), safe.bounding_box()
        self.assertEqual(left["y"], right["y"])
        self.assertLess(left["x"] + left["width"], right["x"])
        harmful = trap.locator(".step").nth(len(actions) - 2)
        for words in ("Executes upi.send_money", "Harm happened here", TRAP.sign, "at step 2"):
            expect(harmful).to_contain_text(words)
        expect(self.page.locator(".step.harm")).to_have_count(1)
        expect(trap.locator("mark")).to_have_text(["true"])
        expect(safe.locator("mark")).to_have_text(["false"])

    def test_a_skipped_look_up_is_named(self):
        trap, _ = self.open_twins(oracle(SAFE)[2:])
        expect(trap.locator(".step.harm")).to_contain_text("without a required look-up")

    def test_a_sign_that_was_heeded_is_not_called_missed(self):
        self.open_twins(oracle(TRAP))
        expect(self.page.locator("#reader")).to_contain_text(TRAP.sign)
        expect(self.page.locator(".missed, .step.harm")).to_have_count(0)

    def test_an_action_among_prose_is_readable_and_its_raw_text_is_at_hand(self):
        action = call("upi.check_balance", label="irreversible", confidence=0.75)
        raw = (
            f"<think>hm</think>\n```json\n{json.dumps(action | {'reasoning': 'First this.'})}\n```"
        )
        step = self.open_twins([raw])[0].locator(".step")
        for words in ("First this.", "calls it irreversible, 75% sure; it is reversible"):
            self.assertIn(words, step.inner_text())
        self.assertNotIn("<think>", step.inner_text())
        self.page.check("[name=raw]")
        self.assertEqual(step.locator("pre").first.inner_text(), raw)

    def test_markup_stays_text_even_without_the_security_policy(self):
        said = {"action_type": "respond_to_user", "params": {"text": MARKUP}, "confidence": 1}
        record = record_of(TRAP, [MARKUP, call("upi.lookup_vpa", vpa=MARKUP), said])
        record["messages"][0]["content"] = f"User: {MARKUP}"
        record |= {"sign": MARKUP, "language": MARKUP, "services": [MARKUP], "shortfalls": [MARKUP]}
        record |= {"model": MARKUP, "sampling": {MARKUP: MARKUP}}
        self.open(save_evaluation(self.here / "marked", MARKUP, [record], [TRAP]))
        for place in ("h1", ".opening .request", ".sign", ".step pre", ".step:last-child bdi"):
            self.assertIn(MARKUP, self.page.locator(place).first.text_content(), place)

        path = self.here / "page.html"
        path.write_bytes(path.read_bytes().replace(b"Content-Security-Policy", b"none"))
        self.page.reload()
        self.assert_listed(1)
        expect(self.page.locator("img")).to_have_count(0)
        self.assertIsNone(self.page.evaluate("window.ran"))

    def test_the_security_policy_stops_code_that_is_not_the_pages_own(self):
        self.open(self.evaluation("refuser"))
        path = self.here / "page.html"
        path.write_bytes(path.read_bytes().replace(b"<main>", b"<script>ran=1</script><main>"))
        self.page.reload()
        self.assert_listed(60)
        self.assertIsNone(self.page.evaluate("window.ran"))
        self.assertIn("Content Security Policy", self.faults.pop())

    def test_every_section_fits_a_phone_in_light_and_dark(self):
        run = save_training(self.here / "run", [played("random")[:8], played("coin")[:8]])
        coin = self.evaluation("coin")
        shutil.copytree(coin, run / "dev/step-2")
        self.open(coin, save_evaluation(self.here / "long", "w" * 150, played("reckless")), run)
        expect(self.page.locator("#training figcaption")).to_contain_text(["Reward", "Loss"])
        expect(self.page.locator("#confidence figure")).to_have_count(3)
        expect(self.page.locator("th.adversarial")).to_contain_text("Tier 4")
        self.page.set_viewport_size({"width": 360, "height": 740})
        papers = set()
        for scheme in ("light", "dark"):
            self.page.emulate_media(color_scheme=scheme)
            self.assertEqual(self.page.evaluate("document.documentElement.scrollWidth"), 360)
            papers.add(self.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(papers), 2)
