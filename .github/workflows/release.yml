name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 26 }
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - run: rustup toolchain install 1.100 --profile minimal && rustup default 1.100
      - run: cargo test --workspace --locked
      - run: cargo xtask dist
      - name: Pack the binary with its man pages
        run: |
          mkdir sealtrail
          cp target/release/sealtrail LICENSE README.md sealtrail/
          target/release/sealtrail man -o sealtrail/man
          tar -czf "dist/sealtrail-$(rustc --print host-tuple).tar.gz" sealtrail
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: dist

  windows:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 26 }
      - run: rustup toolchain install 1.100 --profile minimal && rustup default 1.100
      - run: sudo apt-get update && sudo apt-get install --yes gcc-mingw-w64-x86-64-win32 nasm
      - run: cargo xtask dist --windows
      - run: zip --junk-paths dist/sealtrail-x86_64-pc-windows-gnu.zip target/x86_64-pc-windows-gnu/release/sealtrail.exe LICENSE README.md
      - uses: actions/upload-artifact@v5
        with:
          name: windows
          path: dist

  windows-trial:
    needs: windows
    runs-on: windows-2025
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: { python-version: "3.13" }
      - uses: actions/download-artifact@v6
        with: { name: windows, path: dist }
      - run: python xtask/src/interop/windows/trial.py (Get-Item dist/*.whl)

  draft:
    needs: [build, windows-trial]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with: { path: builds }
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        # Every platform builds its own copy of the portable files, and one is kept.
        run: |
          mkdir dist
          for build in builds/*; do cp "$build"/* dist/; done
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes dist/* SHA256SUMS
