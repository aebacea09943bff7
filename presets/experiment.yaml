# The experiment in docs/evidence.md, sized for two CPU cores. benchmarks/experiment.py runs it.
# GRPO's recipe is the default one, with fewer steps.
format: 2

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  dtype: float32  # on a CPU with AMX or AVX-512 BF16, bfloat16 is quicker

episode:
  brief_prompt: true  # 425 tokens in place of 3,088
  max_total_tokens: 2048

scenarios:
  hard_families: false  # they take up to 7,800 tokens an episode
  clutter: 0.25

server:
  engine: embedded

warm_start:
  steps: 300
  lr: 2e-3

train:
  max_steps: 90
  row_tokens: 5120
  gradient_checkpointing: false
  wandb_project:

watch:
  every_steps: 0  # so that all of GRPO's compute goes into training

eval:
  concurrency: 64
  max_turn_tokens: 256
