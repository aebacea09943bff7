#!/usr/bin/env bash
# Start the rollout server: bash serve.sh [--config FILE] [section.key=value ...]
set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
if [[ ! -x $root/.venv/bin/viveka ]]; then
    printf 'Viveka is not set up yet. Run: bash %q\n' "$root/setup.sh" >&2
    exit 2
fi
exec "$root/.venv/bin/viveka" serve "$@"
