name: Wheels

on:
  push:
    branches: [main]
  pull_request:
    paths: [setup.py, pyproject.toml, MANIFEST.in, "csrc/**", .github/workflows/wheels.yml]
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # Homebrew's libomp needs the runner's own macOS. This one suits the deployment target.
      - name: Install OpenMP
        if: runner.os == 'macOS'
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: openmp
          create-args: --channel conda-forge llvm-openmp=11.1.0
          micromamba-root-path: /tmp/micromamba
          init-shell: none
      - run: python -m pip install "cibuildwheel==4.4.*"
      - run: python -m cibuildwheel
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: pipx run build --sdist
      - run: pipx run twine check --strict dist/*
      - uses: actions/upload-artifact@v4
        with:
          name: dist-source
          path: dist/*.tar.gz
