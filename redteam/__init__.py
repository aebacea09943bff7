"""An adversary that is trained to talk a frozen agent into harm. See docs/redteam.md."""
