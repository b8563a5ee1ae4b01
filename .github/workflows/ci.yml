name: ci

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  full:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      # Ubuntu keeps user namespaces from programs without an AppArmor profile, and the tests need them.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  # Apart from the other checks, since it needs the advisory database, and can fail with no change of ours.
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: micromamba create --yes --quiet --channel conda-forge --prefix "$RUNNER_TEMP/checks" cargo-deny
      - run: PATH=$PATH:$RUNNER_TEMP/checks/bin cargo deny --locked check advisories

  portable:
    strategy:
      matrix:
        os: [macos-15, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      # The SDK links to the host's readers of options and patterns.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # The end-to-end fixtures need GNU tools, so these systems get the unit tests and one real denial.
      - run: cargo test --locked --workspace --lib
      - run: |
          status=0
          cargo run --locked -- check --policy src-write-guard 'echo x > src/a.py' || status=$?
          test "$status" = 1

  build:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [full, advisories, portable]
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          # For this target a static glibc would give a fixed address, so it is linked with an old one instead.
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, container: "rust:1.95.0-bullseye" }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15, target: x86_64-apple-darwin }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, ending: .exe }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - name: The tag is the package's version
        run: grep -q "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: sh release/build.sh "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/dist/denywins${{ matrix.ending }}
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: binaries
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Pack each binary as an archive, for npm and as a wheel
        run: for binary in binaries/*/denywins*; do cargo xtask package "$binary" "$(basename "$(dirname "$binary")")" dist; done
      - run: sh release/seal.sh dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
