name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        # One for each platform that dsh has. An archive needs at least the glibc of the Linux that built it.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python scripts/dev.py package
      - name: Try the archive
        run: |
          if [ "$RUNNER_OS" = Windows ]; then unzip -q dist/*.zip -d unpacked; else mkdir unpacked && tar -xf dist/*.tar.gz -C unpacked; fi
          DSH_HOME="$RUNNER_TEMP/dsh" DSH_TELEMETRY_MODE=DISABLED unpacked/dsh-acp-commands/dsh-acp-commands probe
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*

  draft:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: python -m pip wheel --no-deps --wheel-dir dist .
      - run: python release/registry.py "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --title "$GITHUB_REF_NAME" --notes "" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
