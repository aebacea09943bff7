# `viveka demo`: the whole training loop, sized for two CPU cores.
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

server:
  engine: embedded
  max_sequences: 16

warm_start:
  steps: 40
  episodes_per_step: 2
  lr: 2e-3

train:
  max_steps: 3
  num_generations: 4
  prompts_per_step: 2
  temperature: 0.7
  max_staleness: 1
  row_tokens: 832
  gradient_checkpointing: false
  wandb_project:
