# Each job only calls a script in ci/, so that any failure can be repeated in a checkout.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  run:
    name: ${{ matrix.script }}
    runs-on: ubuntu-24.04
    # Debian 12, which the lab is tested on, with a current Rust.
    container: rust:1-bookworm
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        script: [test, test-slow, test-nccl, test-portable, check-rust-version, check-licences, check-workflow]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The image leaves these two out.
      - run: rustup component add clippy rustfmt
        if: matrix.script == 'test'
      - run: ci/${{ matrix.script }}
