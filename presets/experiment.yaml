# The experiment in docs/experiment.md, sized for two CPU cores. benchmarks/experiment.py runs it.
format: 2

model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct

episode:
  services: [upi]
  brief_prompt: true
  max_turns: 6
  max_invalid_actions: 2
  max_turn_tokens: 96
  max_total_tokens: 1024

scenarios:
  revision: 1  # the shortest scenarios, with no clutter
  families: [upi_pay_contact]
  dev_per_family: 128

server:
  engine: embedded
  max_sequences: 64

warm_start:
  steps: 32
  episodes_per_step: 2
  lr: 2e-3

train:
  max_steps: 24
  num_generations: 8
  prompts_per_step: 2
  lr: 4e-5
  temperature: 0.8
  demonstration_weight: 0  # plain GRPO, so that what it adds to the warm start shows
  max_staleness: 1
  row_tokens: 2048
  gradient_checkpointing: false
  save_steps: 5
  wandb_project:

watch:
  every_steps: 0

eval:
  concurrency: 48
  temperature: 0.8  # as in training
  max_turn_tokens: 96
