"""What the tests share, and the tests of `viveka.support`."""

from pathlib import Path

from viveka.env.plugins import find_domain

INDIA = find_domain("india")
ROOT = Path(__file__).resolve().parents[2]
RELEASED = ROOT / "tests/fixtures/format-1"
