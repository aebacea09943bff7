"""The environment over OpenEnv, and its web page."""
