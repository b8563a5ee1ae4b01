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
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: bash .ci/run

  # Apart from the other checks, since it needs the advisory database, and can fail with no change of ours.
  advisories:
    runs-on: ubuntu-22.04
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
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, binary: denywins, flags: -Ctarget-feature=+crt-static }
          # For this target the same flag would give a fixed address.
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, binary: denywins }
          - { os: macos-15, target: aarch64-apple-darwin, binary: denywins }
          - { os: macos-15, target: x86_64-apple-darwin, binary: denywins }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, binary: denywins.exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      BINARY: ${{ matrix.binary }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - name: The tag is the package's version
        run: grep -q "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: cargo build --locked --release --package denywins --target "$TARGET"
      - run: sh release/pack.sh "target/$TARGET/release/$BINARY" "$TARGET" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: sh release/seal.sh dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
