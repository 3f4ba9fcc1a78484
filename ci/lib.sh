# shellcheck shell=bash
# What the scripts in ci/ share. Sourcing it moves to the top of the checkout.

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." || exit
PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2034  # for the scripts that source this file
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# shellcheck disable=SC2034
lab_cache=${XDG_CACHE_HOME:-$HOME/.cache}/rdmascope-lab

say() { echo "${0##*/}: $*" >&2; }

step() { printf '\n== %s (at %d s)\n' "$1" $SECONDS >&2; }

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

need_host_test_tools() { need mandoc jq python3-jsonschema python3-junitparser bsdutils pci.ids clustershell pdsh pssh; }

need_guest_test_tools() { need infiniband-diags perftest ucx-utils tcpdump ethtool rdmacm-utils; }

# test_by_name --test=TARGET NAME... [--skip=NAME]...: runs those tests. Cargo alone would pass
# when a name matches none.
test_by_name() {
    local tests name
    tests=$(cargo test --workspace --locked --quiet "$1" -- --list) || exit
    for name in "${@:2}"; do
        grep -qF -- "${name#--skip=}" <<<"$tests" || die "no test is named '${name#--skip=}'"
    done
    cargo test --workspace --locked "$1" -- "${@:2}"
}

build_release() {
    need_build_tools
    cargo build --release --locked
}

# need_conda NAME PACKAGE...: prints the prefix that holds these packages from conda-forge, and
# installs them there the first time.
need_conda() {
    local prefix=$lab_cache/$1
    shift
    mkdir -p "$lab_cache"
    (
        flock 9
        # The list is written last, so it tells a whole install from an interrupted or outdated one.
        [[ $(cat "$prefix/installed" 2>/dev/null) != "$*" ]] || exit 0
        command -v micromamba >/dev/null || die "cannot install $*: micromamba is not on the PATH"
        say "installing $* in $prefix; this happens once"
        rm -rf "$prefix"
        micromamba create --yes --quiet --root-prefix "$lab_cache/micromamba" --prefix "$prefix" \
            --override-channels --channel conda-forge "$@" >&2 </dev/null || die "micromamba could not install $*"
        echo "$*" >"$prefix/installed"
    ) 9>"$prefix.lock" || exit
    realpath "$prefix"
}

# What `ci/package --all` builds for. RHEL 8 has this glibc.
# shellcheck disable=SC2034
portable_archs=(x86_64 aarch64)
oldest_glibc=2.28
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)

# Prints the prefix of the oldest Rust that Cargo.toml allows, with a linker and the oldest glibc
# for each of those processors.
portable_toolchain() {
    [[ $(uname -m) == x86_64 ]] || die 'the cross toolchain runs only on x86-64'
    need_conda cross rust{,-std-aarch64-unknown-linux-gnu}="$oldest_rust" gcc_impl_linux-{64,aarch64} \
        sysroot_linux-{64,aarch64}=$oldest_glibc
}

# portable_sysroot ARCH: prints the root of that glibc.
portable_sysroot() {
    local toolchain
    toolchain=$(portable_toolchain) || exit
    echo "$toolchain/$1-conda-linux-gnu/sysroot"
}
