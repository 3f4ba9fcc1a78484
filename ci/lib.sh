# shellcheck shell=bash
# What the scripts in ci/ share. Sourcing it moves to the top of the checkout.

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." || exit
PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2034  # for the scripts that source this file
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# shellcheck disable=SC2034
lab_cache=${XDG_CACHE_HOME:-$HOME/.cache}/rdmascope-lab

say() { echo "${0##*/}: $*" >&2; }

die() {
    say "$@"
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
need() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        say "not Debian or Ubuntu: install your system's equivalents of: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
    command -v cargo >/dev/null || die "cargo is missing: install Rust from https://rustup.rs"
    need gcc libc6-dev pkg-config libclang-dev libibverbs-dev librdmacm-dev ibverbs-providers
}

build_release() {
    need_build_tools
    cargo build --release --locked
}
