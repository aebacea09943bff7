"""A small server with vLLM's routes, for where vLLM cannot run."""
