# Runs the suite on kind. To use it in another repository, copy this file and set SUITE and STACK.
name: GPU conformance

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

env:
  # The repository that holds gpu-conformance, as OWNER/NAME.
  SUITE: ${{ github.repository }}
  # A component that is named here and cannot be had fails the job.
  STACK: gpu-operator,kueue,kai

jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.SUITE }}
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip

      # A cache key may not hold a comma, so the stack goes into it as a file's hash.
      - run: echo "$STACK" > stack.txt

      - uses: actions/cache@v4
        with:
          path: ~/.cache/gpu-conformance
          key: gpu-conformance-${{ runner.arch }}-${{ hashFiles('stack.txt', 'src/gpu_conformance/sources/tools.py', 'src/gpu_conformance/components/*.py') }}

      - name: Install
        run: pip install -r requirements.txt

      # Each kind node watches many files, and the default limits run out with several nodes.
      - name: Raise the inotify limits
        run: sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=1048576

      - name: Run the suite
        run: gpu-conformance run --target kind --stack "$STACK"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-conformance-reports
          path: reports/
