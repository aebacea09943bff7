# Qwen2.5 1.5B as a 4-bit QLoRA on one 16 GB GPU. The sizes are estimates; see docs/training.md.
format: 2

model:
  name: Qwen/Qwen2.5-1.5B-Instruct

episode:
  max_total_tokens: 6144

train:
  mode: single_gpu
  max_steps: 50
  prompts_per_step: 2
  max_inflight_episodes: 16
  save_steps: 5

warm_start:
  steps: 10

watch:
  scenarios: 64

eval:
  max_turn_tokens: 256
