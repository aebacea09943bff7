#!/usr/bin/env bash
# Make .venv with pinned versions for this machine, and fetch the configured model:
#   bash setup.sh [--config FILE] [section.key=value ...]
# With train.mode=single_gpu it makes .venv-single-gpu, since Unsloth needs an older TRL.
# It is safe to run again. VIVEKA_HARDWARE=gpu or cpu overrules what it finds.
set -euo pipefail

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    sed -n '2,5s/^# //p' "${BASH_SOURCE[0]}"
    exit
fi

# shellcheck source=requirements/venv.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/requirements/venv.sh"

# Nothing that can read the settings is installed yet. As there, an override beats the file.
is_single_gpu() {
    local argument previous='' files=(/dev/null) override=''
    for argument; do
        [[ $previous == --config || $argument == --config=* ]] && files+=("${argument#--config=}")
        [[ $argument == train.mode=* ]] && override=${argument/=/:}
        previous=$argument
    done
    if [[ -n $override ]]; then echo "$override"; else cat -- "${files[@]}" 2>/dev/null || true; fi |
        tr -d '\0' | grep -aiE '^[^#]*\bmode.? *:' | tail -1 |
        grep -aiE 'mode.? *:[^#,]*single.gpu' >/dev/null
}

if is_single_gpu "$@"; then
    mode=single_gpu venv=$root/.venv-single-gpu gpu_only=unsloth
else
    mode=async venv=$root/.venv gpu_only=vllm
fi

if [[ -n ${VIVEKA_HARDWARE:-} ]]; then
    hardware=$VIVEKA_HARDWARE
# An environment that was made for a GPU stays so, even when this runs on a cluster's login node.
elif [[ $(nvidia-smi -L 2>/dev/null) == *"GPU 0"* || -x $venv/bin/$gpu_only ]]; then
    hardware=gpu
else
    hardware=cpu
fi

case $mode/$hardware in
async/gpu | async/cpu)
    pins=requirements/$hardware.txt
    packages=(-r "$pins" -e '.[train,dev]')
    ;;
single_gpu/gpu)
    pins=requirements/single-gpu.txt
    packages=(-r "$pins" -e .)
    ;;
single_gpu/cpu) # the same versions, less Unsloth and whatever only it needs
    pins=requirements/single-gpu.txt
    packages=(--no-compile-bytecode -c "$pins" trl peft wandb -e .)
    ;;
*)
    echo "VIVEKA_HARDWARE must be gpu or cpu." >&2
    exit 2
    ;;
esac

wanted=$hardware$(fingerprint "$root/$pins")
if ! is_current "$venv" "$wanted"; then
    echo "Setting up $venv ($hardware)"
    make_venv "$venv"
    if [[ $hardware == cpu ]] && ! install_cpu_torch "$venv" "$root/$pins"; then
        echo "Warning: torch's CPU build is out of reach, so the larger CUDA build is used." >&2
    fi
    # The CPU build would satisfy the pin, and so stay.
    if [[ $hardware == gpu ]] && compgen -G "$venv/lib/*/site-packages/torch-*+cpu*" >/dev/null; then
        packages+=(--reinstall-package torch)
    fi
    # From the root, because uv splits a path at its spaces.
    (cd "$root" && uv_install "$venv" "${packages[@]}")
    # mypy cannot follow the editable install, so it gets the root under the package's name.
    mkdir -p "$venv/typecheck"
    ln -sfn ../.. "$venv/typecheck/viveka"
    if [[ $hardware == gpu ]] &&
        ! "$venv/bin/python" -c 'import sys, torch; sys.exit(not torch.cuda.is_available())'; then
        echo "Warning: torch finds no GPU here. Its CUDA 13 needs NVIDIA driver 580 or newer." >&2
    fi
    echo "$wanted" >"$venv/fingerprint"
fi

"$venv/bin/python" -P -m viveka.inference.fetch "$@"
printf 'Ready. To use it in this terminal: source %q\n' "$venv/bin/activate"
echo "To check this machine before a long run, give the same settings to: viveka doctor"
