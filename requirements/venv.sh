# shellcheck shell=bash
# Sourced by setup.sh and .ci/install-vllm. Each function takes the environment's folder first.

UV_VERSION=0.13.15
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

# What an environment was built from. It is written last, so a broken install is never trusted.
fingerprint() {
    { echo "$root"; cat "$root/pyproject.toml" "$root/requirements/venv.sh" "$@"; } | cksum
}

is_current() {
    [[ -x $1/bin/python && -x $1/bin/viveka && $(cat "$1/fingerprint" 2>/dev/null) == "$2" ]]
}

find_python() {
    local name
    for name in python3 python3.13 python3.12 python3.11; do
        if "$name" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null
        then
            echo "$name"
            return
        fi
    done
    fail "Viveka needs Python 3.11, 3.12 or 3.13 on the PATH."
}

make_venv() {
    local python
    rm -f "$1/fingerprint"
    if ! "$1/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python) || exit
        # Debian's Python, and so Kaggle's, may lack ensurepip; its own pip can stand in.
        "$python" -m venv --clear "$1" >/dev/null 2>&1 ||
            { "$python" -m venv --clear --without-pip "$1" &&
                "$python" -m pip --python "$1/bin/python" install --quiet pip; } ||
            fail "Could not make $1. On Debian and Ubuntu: sudo apt install python3-venv"
    fi
    "$1/bin/python" -m pip install --quiet --disable-pip-version-check "uv==$UV_VERSION"
}

# Python compiles only what it imports, which is far quicker, unless it may not keep the result.
uv_install() {
    "$1/bin/python" -m uv pip install --python "$1/bin/python" \
        ${PYTHONDONTWRITEBYTECODE:+--compile-bytecode} "${@:2}"
}

# On Linux the usual torch brings gigabytes of CUDA libraries. $2 is a file that pins torch.
install_cpu_torch() {
    local torch
    [[ $(uname -s) == Linux ]] || return 0
    torch=$(sed -n 's/^\(torch==[0-9.]*\).*/\1+cpu/p' "$2")
    echo "Installing $torch"
    # First from wherever pip is set up to look, such as a mirror; then from PyTorch itself.
    "$1/bin/python" -m pip install --quiet --no-deps "$torch" 2>/dev/null ||
        uv_install "$1" --no-deps --torch-backend cpu "$torch"
}
