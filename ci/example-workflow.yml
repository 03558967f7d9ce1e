# An example for a repository that keeps its design in cow/design.toml and its claims in cow/claims/.
# Copy it to .github/workflows/, and set the variable COWCHECK_SOURCE to what pip should install.
# A design with a Python extension is refused. Add --run-extensions to both commands only if you would run
# any code that a pull request brings.
name: cowcheck
on: [pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: base
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/cowcheck
          key: cowcheck-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: cowcheck-${{ matrix.shard }}-
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.COWCHECK_SOURCE }}
      - run: cowcheck suite --claims cow/claims --shard ${{ matrix.shard }}/2 --junit cowcheck-out/suite.xml
      - if: ${{ !cancelled() && matrix.shard == 1 }}
        run: cowcheck diff base/cow/design.toml cow/design.toml --markdown >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: cowcheck-${{ matrix.shard }}
          path: cowcheck-out
