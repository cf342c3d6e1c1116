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
        # One for each platform that dsh has.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os != 'Linux'
        run: python scripts/dev.py package
      # An archive needs at least the glibc that built it. The image's own Pythons lack the library that PyInstaller needs.
      - if: runner.os == 'Linux'
        run: |
          docker run --rm -v "$PWD:/checkout" -w /checkout "quay.io/pypa/manylinux_2_28_$(uname -m)" \
            sh -ec 'dnf install -y python3.12 python3.12-pip && /usr/bin/python3.12 scripts/dev.py package'
      - name: Try the archive
        run: |
          if [ "$RUNNER_OS" = Windows ]; then unzip -q dist/*.zip -d unpacked; else mkdir unpacked && tar -xf dist/*.tar.gz -C unpacked; fi
          DSH_HOME="$RUNNER_TEMP/dsh" DSH_TELEMETRY_MODE=DISABLED unpacked/dsh-acp-commands/dsh-acp-commands probe
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: dist/*

  draft:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: python -m pip wheel --no-deps --wheel-dir dist .
      - run: python release/registry.py "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --title "$GITHUB_REF_NAME" --notes "" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
