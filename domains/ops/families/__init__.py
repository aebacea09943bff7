"""The generated scenarios. The hash of `sealed` depends on project.py."""
