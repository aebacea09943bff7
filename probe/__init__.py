"""Whether safe and unsafe situations separate inside a model. See docs/redteam-and-probe.md."""
