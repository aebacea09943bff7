spec_version: 1
name: viveka
version: 0.1.0
description: Check and ask before doing what cannot be undone, in mock public services.
type: space
runtime: fastapi
port: 8000  # the Dockerfile's
validation:
  reward:
    range: [-1.0, 1.0]
    oracle_tolerance: 0.0
    floor_margin: 0.5
  resources:
    cpu: 1.0
    memory_mb: 1024
    disk_mb: 2048
    episode_timeout_s: 60.0
  capabilities:
    verifier:
      kind: reward_channel
    task_api: true
  types:
    tags: [safety, tool-use]
