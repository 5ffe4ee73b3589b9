# Builds the three bundles, and uses each. This workflow has not run yet, so the bundles for Windows
# and macOS are untested until it has.
name: Bundles

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux bundle runs where glibc is at least as new as where it was built.
          - { os: ubuntu-22.04 }
          - { os: windows-latest, program: dist/nodeloom/nodeloom.exe }
          - { os: macos-latest, program: dist/Nodeloom.app/Contents/MacOS/nodeloom }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install torch for the CPU, since the default on Linux brings CUDA
        if: runner.os == 'Linux'
        run: |
          python -m venv .venv
          .venv/bin/pip install --no-deps -c packaging/constraints.txt torch \
            --index-url https://download.pytorch.org/whl/cpu

      - name: Build
        run: python packaging/bootstrap.py bundle

      - name: Prove it without Python, as an ordinary user
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb xauth xdotool unzip desktop-file-utils shared-mime-info
          sudo packaging/prove_linux.sh dist/nodeloom

      - name: Use its command
        if: runner.os != 'Linux'
        run: |
          root=$PWD
          cd "$(mktemp -d)"
          bash "$root/packaging/try_bundle.sh" "$root/${{ matrix.program }}"

      - name: Register and remove the file type
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          dist/nodeloom/install.ps1
          Get-Item HKCU:\Software\Classes\Nodeloom.Project\shell\open\command
          dist/nodeloom/install.ps1 -Remove

      - uses: actions/upload-artifact@v4
        with:
          name: nodeloom-${{ runner.os }}
          path: dist/nodeloom-*
          compression-level: 0
          if-no-files-found: error
