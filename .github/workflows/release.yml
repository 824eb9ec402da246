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
        include:
          - {platform: linux-amd64, runner: ubuntu-22.04}
          - {platform: linux-arm64, runner: ubuntu-22.04-arm}
          - {platform: darwin-arm64, runner: macos-latest}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: cargo +stable build --release --locked
      - name: Check that the tag names this version, and pack
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          test "$(target/release/scalecheck --version)" = "scalecheck ${GITHUB_REF_NAME#v}"
          tar -czf "scalecheck-$PLATFORM.tar.gz" LICENSE -C target/release scalecheck kubectl-scalecheck
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: scalecheck-*.tar.gz
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums and the krew manifest
        working-directory: dist
        run: |
          sha256sum scalecheck-*.tar.gz >SHA256SUMS
          while read -r sum archive; do
            platform=${archive#scalecheck-}
            platform=${platform%.tar.gz}
            export "SHA256_${platform//-/_}=$sum"
          done <SHA256SUMS
          TAG=$GITHUB_REF_NAME REPOSITORY_URL=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY envsubst <../packaging/krew.yaml >scalecheck.yaml
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
