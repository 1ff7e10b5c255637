# Checked with actionlint, but never yet run: see docs/platforms.md.
name: platforms

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  HF_HUB_DISABLE_TELEMETRY: 1
  ORT_DISABLE_TELEMETRY: 1
  PYTHONUTF8: 1

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2022]
        python: ["3.12"]
        include:
          - { os: ubuntu-24.04, python: "3.14" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      CMAKE_GENERATOR: Ninja
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y doctest-dev
      - if: runner.os == 'macOS'
        run: brew install doctest
      - if: runner.os == 'Windows'
        uses: ilammy/msvc-dev-cmd@v1
      - if: runner.os == 'Windows'
        run: |
          "$VCPKG_INSTALLATION_ROOT/vcpkg" install --triplet x64-windows-static-md doctest zlib
          {
            echo "CMAKE_PREFIX_PATH=$VCPKG_INSTALLATION_ROOT/installed/x64-windows-static-md"
            echo "CC=cl"
            echo "CXX=cl"
          } >>"$GITHUB_ENV"
      - name: Build
        run: |
          pip install cmake ninja -r tests/requirements.txt -r tests/requirements-full.txt
          pip install --config-settings build-dir=build --config-settings cmake.define.HARKEN_TESTS=ON \
            --config-settings cmake.define.HARKEN_REQUIRE_COREML=ON .
      # A hosted Mac can hang on the Neural Engine, hence the limit, and Core ML's CPU first.
      - name: Check Core ML against the CPU
        if: runner.os == 'macOS'
        timeout-minutes: 20
        run: |
          harken doctor --device coreml:cpu
          harken doctor --device coreml
      - name: Test the back ends, the kernels, the SDK and audio files
        run: >-
          pytest tests/native/test_{cpp,sdk}.py tests/devices/test_devices.py tests/media/test_tracks.py
          tests/transcription/test_{parity,writers}.py

  wheels:
    if: github.event_name == 'workflow_dispatch' || github.ref_type == 'tag'
    needs: test
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: |
          pip install 'cibuildwheel>=4,<5'
          cibuildwheel --config-file .github/cibuildwheel.toml
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl
      - name: Package the SDK without a model
        run: |
          pip install wheelhouse/*-cp312-*.whl
          harken package --no-model -o harken-sdk
          tar -czf harken-sdk-${{ matrix.os }}.tar.gz harken-sdk
      - uses: actions/upload-artifact@v4
        with:
          name: sdk-${{ matrix.os }}
          path: harken-sdk-*.tar.gz
