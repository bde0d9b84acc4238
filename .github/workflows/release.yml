name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # Windows gets the Linux build, under WSL.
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

  draft:
    needs: build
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
