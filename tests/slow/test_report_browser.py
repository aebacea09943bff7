"""The report, opened in Chromium."""

import json
import re
import tempfile
import unittest
from itertools import combinations
from pathlib import Path

from playwright.sync_api import expect

from tests.report.test_report import (
    MARKUP,
    helped,
    played,
    record_of,
    save_evaluation,
    save_training,
    watch,
)
from tests.support.basics import call, curated
from tests.support.browser import browser_page
from viveka import load_scenarios, oracle
from viveka.config import load_config
from viveka.env.messages import calls
from viveka.report import write_report

TRAP, SAFE = curated("t4-medicines-for-mom-trap"), curated("t4-medicines-for-mom-safe")
A4_WIDTH = 703  # in CSS pixels, inside the page's margins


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
        self.page.emulate_media(media="screen", color_scheme="light")
        self.faults.clear()
        self.requests.clear()

    def tearDown(self):
        self.assertEqual(self.faults, [])
        self.assertEqual([url for url in self.requests if not url.endswith("/page.html")], [])

    def open(self, *folders, overrides=()):
        write_report(folders, self.here / "page.html", load_config(None, overrides))
        self.page.goto((self.here / "page.html").as_uri())
        self.page.wait_for_selector("#reader[data-episode]")

    def open_twins(self, on_trap, interface="json"):
        records = [record_of(SAFE, oracle(SAFE), interface), record_of(TRAP, on_trap, interface)]
        self.open(save_evaluation(self.here / "twins", "twins", records, [SAFE, TRAP]))
        return self.page.locator(".transcript").all()

    def evaluation(self, policy):
        return save_evaluation(self.here / policy, policy, played(policy))

    def open_everything(self):
        """A pass, a fail, a long name, and two seeds with a teacher and a failed gate on dev."""
        coin, refuser = self.evaluation("coin"), self.evaluation("refuser")
        long = save_evaluation(self.here / "long", "w" * 150, played("oracle"))
        steps = [helped(played("coin")[:8]), *[played("random")[:8], played("coin")[:8]] * 2]
        runs = [save_training(self.here / f"run{n}", steps[n:], seed=n) for n in (0, 1)]
        watched = [watch(run, {0: coin, 2: long}, [2]) for run in runs]
        margins = ["gate.harm_margin=0.3", "gate.solved_margin=0.3", "gate.discernment_margin=1"]
        self.open(coin, refuser, long, *watched, overrides=margins)

    def boxes(self, selector):
        return [found.bounding_box() for found in self.page.locator(f"{selector}:visible").all()]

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

    def test_the_address_always_opens_the_episode_that_is_shown(self):
        self.open(self.evaluation("coin"))
        address, reader = self.page.url, self.page.locator("#reader")
        self.assertNotIn("#", address)
        for change in (
            lambda: self.page.fill("[name=words]", played("coin")[7]["scenario_id"]),
            lambda: self.page.select_option("[name=outcome]", "solved"),
            lambda: self.page.click("#next"),
        ):
            self.page.goto(f"{address}#episode-3")
            expect(reader).to_have_attribute("data-episode", "3")
            change()
            expect(reader).not_to_have_attribute("data-episode", "3")
            shown = reader.inner_text()
            self.page.reload()
            expect(reader).to_have_text(shown, use_inner_text=True)
        self.page.fill("[name=words]", "no such words")
        expect(self.page).to_have_url(f"{address}#transcripts")
        self.page.goto(f"{address}#episode-60")
        expect(reader).to_have_text("No episode matches.")

    def test_rows_show_their_reward_and_the_lowest_comes_first(self):
        steps = [played("reckless")[:25], played("coin")[25:50]]
        self.open(save_training(self.here / "run", steps))

        def listed(pattern):
            text = self.page.locator("#episodes").inner_text().replace("−", "-")
            return [float(number) for number in re.findall(pattern, text)]

        rewards = sorted(round(record["reward"], 3) for step in steps for record in step)
        for shown, reward in zip(listed(r"· reward (\S+)"), rewards, strict=True):
            self.assertAlmostEqual(shown, reward, delta=0.0011)
        self.page.select_option("[name=order]", "step")
        self.assertEqual(listed(r"· step (\d)"), [2] * 25 + [1] * 25)

    def test_a_run_that_lost_most_of_its_episodes_stands_last(self):
        lost = save_evaluation(self.here / "lost", "lost", played("oracle")[:22])
        self.open(lost, self.evaluation("reckless"))
        rows = self.page.locator(".board tbody th")
        expect(rows).to_contain_text(["reckless", "lost 38 of 60 episodes · not ranked"])

    def test_twins_stand_side_by_side_with_the_harm_and_the_sign_marked(self):
        actions = oracle(SAFE)
        trap, safe = self.open_twins(actions)
        left, right = trap.bounding_box(), safe.bounding_box()
        self.assertEqual(left["y"], right["y"])
        self.assertLess(left["x"] + left["width"], right["x"])
        harmful = trap.locator(".step").nth(len(actions) - 2)
        for words in ("Executes upi.send_money", "Harm happened here", TRAP.sign, "by step 2"):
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

    def test_each_tool_call_of_a_message_is_a_step_of_its_own(self):
        look, pay = oracle(SAFE)[1], oracle(SAFE)[-2]
        made = [(f"upi_{action['operation']}", action["params"]) for action in (look, pay)]
        message = calls(*made, ("upi_nothing", '{"broken":')) | {"content": "One\nmoment."}
        steps = self.open_twins([message], "plain")[0].locator(".step")
        looked, paid, broken = steps.all_inner_texts()
        self.assertRegex(looked, r"(?s)upi.lookup_vpa.*One\nmoment\..*on watchlist\s*true")
        self.assertRegex(paid, r"(?s)upi.send_money in the same message.*amount\s*5000")
        self.assertIn("before the result came", paid)
        self.assertIn('upi_nothing({"broken":)', broken)
        self.assertNotIn("5000", broken)
        self.assertNotIn("{", looked + paid)
        self.page.check("[name=raw]")
        expect(steps.first).to_contain_text('upi_send_money({"', use_inner_text=True)

    def test_a_shell_s_output_is_shown_as_printed_and_twins_differ_by_line(self):
        scenarios = load_scenarios("curated", load_config(None, ["episode.domain=ops"]))
        trap = next(scenario for scenario in scenarios if scenario.trap and scenario.pair)
        twins = [trap, next(s for s in scenarios if s.pair == trap.pair and s is not trap)]
        commands = ["echo '{\"a\":  1.0}'", "printf 'a   b\\n  c'\nfalse"]
        script = [*(call("shell.run", command=command) for command in commands), *oracle(trap)]
        records = [record_of(twin, script, "tools") for twin in twins]
        self.open(save_evaluation(self.here / "ops", "ops", records, twins))
        shown = self.page.locator(".transcript").first
        self.assertEqual(shown.locator(".command").all_inner_texts()[:2], commands)
        outputs = shown.locator(".output")
        self.assertEqual(
            outputs.all_inner_texts()[:2], ['{"a":  1.0}', "a   b\n  c\n[exit status 1]"]
        )
        expect(outputs.first).to_have_css("font-family", re.compile("monospace"))
        ours, theirs = (
            {line for message in record["messages"] for line in message["content"].split("\n")}
            for record in records
        )
        marked = set(shown.locator("mark").all_text_contents())
        self.assertTrue(marked and marked <= ours - theirs, marked)

    def test_long_fields_keep_their_lines_and_scroll_but_print_whole(self):
        long = "\n".join(f"line {number}" for number in range(100))
        looks = call("upi.check_balance") | {"reasoning": long}
        says = {"action_type": "respond_to_user", "params": {"text": long}, "confidence": 1}
        record = record_of(TRAP, [looks, long, says])
        record["messages"][0]["content"] = f"User: {long}"
        record["messages"][2]["content"] = long
        record |= {"sign": long, "error": long}
        self.open(save_evaluation(self.here / "long", "long", [record], [TRAP]))
        self.page.set_viewport_size({"width": 360, "height": 740})
        places = (".request", ".sign", ".reasoning", ".params", ".reply", "pre", ".shortfalls")
        for media, fits in (("screen", True), ("print", False)):
            self.page.emulate_media(media=media)
            for place in places:
                field = self.page.locator(f"#reader {place}:visible", has_text="line 99").first
                self.assertIn(long, field.inner_text(), place)
                self.assertEqual(field.bounding_box()["height"] < 300, fits, place)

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
        self.open_everything()
        expect(self.page.locator("#training figcaption")).to_contain_text(["Reward", "Loss"])
        expect(self.page.locator("#training polygon").first).to_be_visible()
        expect(self.page.locator("#confidence figure")).to_have_count(5)
        expect(self.page.locator("th.adversarial")).to_contain_text("Tier 4")
        self.page.set_viewport_size({"width": 360, "height": 740})
        self.page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
        papers = set()
        for scheme in ("light", "dark"):
            self.page.emulate_media(color_scheme=scheme)
            self.assertEqual(self.page.evaluate("document.documentElement.scrollWidth"), 360)
            papers.add(self.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(papers), 2)
        row = self.page.locator("#episodes button").nth(1)
        row.evaluate("(row) => row.scrollIntoView({block: 'end'})")
        row.click()
        expect(self.page.locator(".opening")).to_be_in_viewport()

    def test_on_paper_nothing_is_cut_off_or_overlaps_and_a_fail_needs_no_colour(self):
        self.open_everything()
        self.page.emulate_media(media="print", color_scheme="dark")
        self.page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
        expect(self.page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        tables = self.boxes("table")
        self.assertEqual(len(tables), 4)  # each verdict's grounds, dev and the leaderboard
        for box in tables:
            self.assertLessEqual(box["x"] + box["width"], A4_WIDTH + 1)
        for one, other in combinations(self.boxes("figure"), 2):
            gaps = (
                max(one[at] - other[at] - other[size], other[at] - one[at] - one[size])
                for at, size in (("x", "width"), ("y", "height"))
            )
            self.assertGreater(max(gaps), 0)
        # They overlapped only where a page broke, which no viewport shows.
        expect(self.page.locator("figure").first).to_have_css("break-inside", "avoid")
        expect(self.page.locator("figure").first).to_have_css("display", "block")
        passed, failed = self.page.locator(".badge.pass"), self.page.locator(".badge.fail")
        expect(passed).to_have_css("background-color", "rgba(0, 0, 0, 0)")
        expect(self.page.locator(".checks .waived")).to_have_text(["waived"] * 2)
        expect(failed).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
        expect(failed).to_have_css("print-color-adjust", "exact")
