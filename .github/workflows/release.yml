name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
jobs:
  build:
    strategy:
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {platform: darwin-amd64, runner: macos-15, target: x86_64-apple-darwin}
          - {platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin}
          - {platform: windows-amd64, runner: windows-2025, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: stable
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: The tag must name this version
        run: test "v$(packaging/version)" = "$GITHUB_REF_NAME"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install stable --profile minimal --no-self-update --target "$TARGET"
      - run: pip install -r packaging/requirements.txt
      - run: SCALECHECK_RELEASE_URL=$REPOSITORY_URL/releases/download/$GITHUB_REF_NAME packaging/build "$PLATFORM"
      - name: It must tell a sound CRD from a broken one
        run: |
          tar -xzf "dist/scalecheck-$PLATFORM.tar.gz" -C target
          target/scalecheck check examples/ok.yaml
          status=0
          target/scalecheck check examples/broken.yaml || status=$?
          test "$status" = 1
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: packaging/assemble "$REPOSITORY_URL"
      - run: packaging/try-release
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  wheels:
    if: vars.PUBLISH_WHEELS == 'true'
    needs: publish
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1

  image:
    if: vars.IMAGE != ''
    needs: publish
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: packaging/image-context "$RUNNER_TEMP/image"
      - run: buildah build --platform linux/amd64,linux/arm64 --manifest scalecheck "$RUNNER_TEMP/image"
      - run: buildah login --username "$GITHUB_ACTOR" --password-stdin "${IMAGE%%/*}" <<<"$TOKEN"
        env:
          TOKEN: ${{ github.token }}
      - run: buildah manifest push --all scalecheck "docker://$IMAGE:${GITHUB_REF_NAME#v}"
