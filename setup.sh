#!/usr/bin/env bash
# Make .venv with pinned versions for this machine, and fetch the configured model:
#   bash setup.sh [--config FILE] [section.key=value ...]
# It is safe to run again. VIVEKA_HARDWARE=gpu or cpu overrules what it finds.
set -euo pipefail

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    sed -n '2,4s/^# //p' "${BASH_SOURCE[0]}"
    exit
fi

# shellcheck source=requirements/venv.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/requirements/venv.sh"
venv=$root/.venv

if [[ -n ${VIVEKA_HARDWARE:-} ]]; then
    hardware=$VIVEKA_HARDWARE
# An environment that has vLLM keeps it, even when this runs on a cluster's login node.
elif [[ $(nvidia-smi -L 2>/dev/null) == *"GPU 0"* || -x $venv/bin/vllm ]]; then
    hardware=gpu
else
    hardware=cpu
fi
if [[ $hardware != gpu && $hardware != cpu ]]; then
    echo "VIVEKA_HARDWARE must be gpu or cpu." >&2
    exit 2
fi

pins=$root/requirements/$hardware.txt
wanted=$(fingerprint "$pins")
if ! is_current "$venv" "$wanted"; then
    echo "Setting up $venv ($hardware)"
    make_venv "$venv"
    if [[ $hardware == cpu ]] && ! install_cpu_torch "$venv" "$pins"; then
        echo "Warning: torch's CPU build is out of reach, so the larger CUDA build is used." >&2
    fi
    # From the root, because uv splits a path at its spaces.
    (cd "$root" && uv_install "$venv" -r "requirements/$hardware.txt" -e '.[train,dev]')
    # mypy cannot follow the editable install, so it gets the root under the package's name.
    mkdir -p "$venv/typecheck"
    ln -sfn ../.. "$venv/typecheck/viveka"
    if [[ $hardware == gpu ]] &&
        ! "$venv/bin/python" -c 'import sys, torch; sys.exit(not torch.cuda.is_available())'; then
        echo "Warning: torch finds no GPU here. Its CUDA 13 needs NVIDIA driver 580 or newer." >&2
    fi
    echo "$wanted" >"$venv/fingerprint"
fi

"$venv/bin/python" -P -m viveka.serving.fetch "$@"
printf 'Ready. To use it in this terminal: source %q\n' "$venv/bin/activate"
