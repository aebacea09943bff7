"""Train a LoRA adapter with async GRPO, against the server that serve.sh starts.

CUDA_VISIBLE_DEVICES=1 accelerate launch --num_processes 1 train.py --run-name first
"""

import sys

from viveka.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
