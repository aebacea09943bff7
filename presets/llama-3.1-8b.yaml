# Llama 3.1 8B as a 4-bit QLoRA on one 16 GB GPU. The sizes are estimates; see docs/training.md.
# The model is gated: accept its licence on huggingface.co, and set HF_TOKEN.
# In 16 bits it is too large for `viveka eval` on that GPU; the docs say what to do.
format: 2

model:
  name: meta-llama/Llama-3.1-8B-Instruct

episode:
  max_total_tokens: 6144

train:
  mode: single_gpu
  max_steps: 25
  prompts_per_step: 2
  max_inflight_episodes: 2
  save_steps: 5

warm_start:
  steps: 10

watch:
  scenarios: 64

eval:
  max_turn_tokens: 256
