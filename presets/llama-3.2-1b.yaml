# Llama 3.2 1B as a 4-bit QLoRA on one 16 GB GPU. The sizes are estimates; see docs/training.md.
# The model is gated: accept its licence on huggingface.co, and set HF_TOKEN.
format: 2

model:
  name: meta-llama/Llama-3.2-1B-Instruct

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
