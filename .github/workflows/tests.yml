name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      # Tests compare files by their bytes.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: .models_cache
          key: models-${{ runner.os }}
      - if: runner.os == 'Linux'
        run: python dev.py check
      # These machines lack the public data sets, PostgreSQL and QMD. With CI set, their tests would fail.
      - run: CI= python dev.py test
      - run: CI= python dev.py slow-tests
