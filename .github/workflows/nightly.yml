name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      budget:
        description: How long each shard runs; keep it well below GitHub's limit of 6h for a job
        default: 2h

permissions:
  contents: read

jobs:
  soak:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: make build
      # Ubuntu's AppArmor rule would otherwise leave loadgen with the loopback runtime.
      - name: Allow user namespaces
        run: sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
      - name: Soak
        env:
          BUDGET: ${{ inputs.budget || '2h' }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # exec, so that a cancelled job's signal reaches loadgen.
        run: exec bin/loadgen soak --budget "$BUDGET" --shard "$SHARD/$SHARDS" --out soak
      - if: always()
        run: cat soak/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: soak
          if-no-files-found: error
          retention-days: 3

  merge:
    needs: soak
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: make build
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: nightly
      - run: bin/histcheck triage nightly --out nightly
      - if: always()
        run: cat nightly/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: nightly
          path: nightly
          retention-days: 14
