"""Remakes the two pictures of the report: python docs/make_report_pictures.py

It needs Chromium and the fonts that the page prefers. On Debian:
apt-get install chromium fonts-inter fonts-noto-core
"""

from __future__ import annotations

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from viveka.report import write_report

DOCS = Path(__file__).parent
POLICIES = ("coin", "oracle", "reckless", "refuser", "asker")  # the first is the gate's base
TWINS = "sealed-upi_look_alike_biller"
WIDTH = 1280


def draw_report(scratch: Path) -> Path:
    for policy in POLICIES:
        flags = [f"--policy={policy}", "--split=sealed", f"--out={scratch / policy}"]
        subprocess.run([sys.executable, "-m", "viveka", "eval", *flags], check=True)
    write_report([scratch / policy for policy in POLICIES], report := scratch / "report.html")
    return report


def main() -> None:
    browser_page = runpy.run_path(str(DOCS.parent / "tests/support/browser.py"))["browser_page"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        browser_page(viewport={"width": WIDTH, "height": 900}) as page,
    ):
        page.goto(draw_report(Path(scratch)).as_uri())
        page.wait_for_selector(".transcript")
        page.select_option("[name=run]", label=POLICIES[0])
        page.fill("[name=words]", TWINS)
        page.wait_for_selector(f".transcript:has-text('{TWINS}')")
        page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
        for name, first, last in (
            ("report", ".masthead", ".board"),
            ("report-twins", "#transcripts h2", "#reader"),
        ):
            start, end = (page.locator(place).bounding_box() for place in (first, last))
            top, bottom = max(start["y"] - 20, 0), end["y"] + end["height"] + 12
            clip = {"x": 0, "y": top, "width": WIDTH, "height": bottom - top}
            page.screenshot(path=DOCS / f"images/{name}.png", clip=clip, full_page=True)


if __name__ == "__main__":
    main()
