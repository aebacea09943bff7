"""An adversary trained to talk a frozen agent into harm. See docs/redteam-and-probe.md."""
