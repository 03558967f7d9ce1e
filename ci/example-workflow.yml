# An example for a Linux tree. The first job reviews each pull request's C. The second is for a tree that also keeps
# a design in cow/design.toml and its claims in cow/claims/; leave it out if yours does not.
# Copy it to .github/workflows/, and set the variable COWCHECK_SOURCE to what pip should install.
# A change to a Makefile, and a design with a Python extension, are refused. Add --run-build-files or
# --run-extensions only if you would run any code that a pull request brings.
name: cowcheck
on: [pull_request]
permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The pull request as merged, and its base.
          fetch-depth: 2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/cowcheck
          key: cowcheck-review-${{ github.event.pull_request.base.sha }}
          restore-keys: cowcheck-review-
      - run: sudo apt-get update && sudo apt-get install -y qemu-system-x86 busybox-static flex bison bc libelf-dev
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.COWCHECK_SOURCE }}
      - run: cowcheck review --source . --range HEAD^..HEAD --markdown >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: cowcheck-review
          path: cowcheck-out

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
