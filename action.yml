name: GPU conformance
description: Checks that a Kubernetes GPU stack allocates GPUs correctly, on a local cluster with fake GPUs.

inputs:
  stack:
    description: The components, with optional versions, such as `kueue,kai=v0.16.9`. By default, all.
    default: ""
  profile:
    description: >-
      The profiles to run, such as `core,gang`, or `all`. By default, `core,gang,quota,preemption`, or all with `base`.
    default: ""
  settings:
    description: A settings file in your checkout, such as one with waivers.
    default: ""
  base:
    description: >-
      The commit of a pull request's base branch. If it is set, the step fails when a change to the settings, or to
      the files that they name, causes a regression. On a push, give the previous commit: the run of the new commit is
      cached, and pull requests reuse it as their baseline.
    default: ""
  shard:
    description: The part of the cases to run, such as `2/4`. A later job joins the parts with `merge`.
    default: ""
  merge:
    description: If `true`, the step runs no cases, and joins the reports of the shards that have the same `artifact`.
    default: "false"
  target:
    description: "`kind` or `embedded`."
    default: kind
  report-dir:
    description: The folder for the reports.
    default: gpu-conformance-reports
  artifact:
    description: The name of the uploaded reports. Each job of a matrix needs its own, unless they differ in `shard`.
    default: gpu-conformance-reports

runs:
  using: composite
  steps:
    # The job's own Python and packages stay as they are.
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      working-directory: ${{ github.action_path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/gpu-conformance"
        "$RUNNER_TEMP/gpu-conformance/bin/pip" install --quiet -r requirements.txt

    - id: shard
      name: Name the shard
      shell: bash
      env:
        SHARD: ${{ inputs.shard }}
        MERGE: ${{ inputs.merge }}
        BASE: ${{ inputs.base }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        [[ $MERGE =~ ^(true|false)$ ]] || refuse "the input merge takes true or false"
        [[ $SHARD =~ ^([0-9]+/[0-9]+)?$ ]] || refuse "the input shard takes I/N, such as 2/4"
        [[ $MERGE == false || -z $SHARD$BASE ]] || refuse "the input merge cannot be used with shard or base"
        [[ -z $SHARD || -z $BASE ]] || refuse "the input shard cannot be used with base"
        echo "suffix=${SHARD:+-shard-${SHARD/\//-of-}}" >>"$GITHUB_OUTPUT"

    # Bad input gives no key, and the run then reports it.
    - id: key
      name: Name the cache
      if: inputs.merge != 'true'
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        STACK: ${{ inputs.stack }}
        SETTINGS: ${{ inputs.settings }}
      run: |
        key=$("$RUNNER_TEMP/gpu-conformance/bin/gpu-conformance" pull --key --target="$TARGET" \
          ${STACK:+"--stack=$STACK"} ${SETTINGS:+"--settings=$SETTINGS"}) || true
        echo "key=$key" >>"$GITHUB_OUTPUT"

    # A cache is written only once, and each shard downloads only its own components.
    - uses: actions/cache@v4
      if: steps.key.outputs.key != ''
      with:
        path: ~/.cache/gpu-conformance
        key: gpu-conformance-${{ steps.key.outputs.key }}${{ steps.shard.outputs.suffix }}

    # Without sudo, the run says whether the limits will do.
    - name: Raise the inotify limits
      if: inputs.target == 'kind' && inputs.merge != 'true'
      shell: bash
      run: |
        for limit in fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288; do
          if now=$(sysctl -n "${limit%=*}") && [ "$now" -lt "${limit#*=}" ]; then
            sudo -n sysctl "$limit" || true
          fi
        done

    # A pull request reads its base branch's caches, and its own, which come first. So it saves its baseline under a
    # name that only the same base commit asks for, and a branch saves its candidate for all its pull requests.
    - id: baseline
      name: Name the baseline
      if: inputs.base != ''
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        STACK: ${{ inputs.stack }}
        PROFILE: ${{ inputs.profile }}
        SETTINGS: ${{ inputs.settings }}
        BASE: ${{ inputs.base }}
      run: |
        digest() { printf '%s\n' "$@" | git hash-object --stdin | cut -c1-20; }
        prefix=gpu-conformance-run-$(digest "$RUNNER_ARCH" "$TARGET" "$STACK" "$PROFILE" "$SETTINGS")
        if [ -n "$GITHUB_BASE_REF" ]; then
          side=baseline commit=$BASE
        else
          side=candidate commit=$GITHUB_SHA
        fi
        rm -rf "$RUNNER_TEMP/gpu-conformance-baseline"
        {
          echo "prefix=$prefix"
          echo "base=$(digest "$BASE")"
          echo "side=$side"
          echo "key=$prefix-$side-$(digest "$commit")-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
        } >>"$GITHUB_OUTPUT"

    # The base commit may have no run of its own. The branch's newest run is then offered, and qualify checks it.
    - name: Restore the baseline
      uses: actions/cache/restore@v4
      if: inputs.base != ''
      with:
        path: ${{ runner.temp }}/gpu-conformance-baseline
        key: ${{ steps.baseline.outputs.prefix }}-baseline-${{ steps.baseline.outputs.base }}-
        restore-keys: |
          ${{ steps.baseline.outputs.prefix }}-candidate-${{ steps.baseline.outputs.base }}-
          ${{ steps.baseline.outputs.prefix }}-candidate-

    - name: Compare with the base branch
      if: inputs.base != ''
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        STACK: ${{ inputs.stack }}
        PROFILE: ${{ inputs.profile }}
        SETTINGS: ${{ inputs.settings }}
        REPORT_DIR: ${{ inputs.report-dir }}
        BASE: ${{ inputs.base }}
      run: |
        : "${SETTINGS:?the input base needs the input settings}"
        git cat-file -e --end-of-options "$BASE^{commit}" || git fetch --quiet --depth=1 --end-of-options origin "$BASE"
        old=$(mktemp -d "$RUNNER_TEMP/base.XXXXXX")
        git archive --end-of-options "$BASE" | tar -x -C "$old"
        if [ -e "$old/$SETTINGS" ]; then
          sides=(qualify "--settings=$old/$SETTINGS" "--candidate-settings=$SETTINGS" ${STACK:+"--baseline=$STACK"})
          if [ -d "$RUNNER_TEMP/gpu-conformance-baseline" ]; then
            sides+=("--baseline-report=$RUNNER_TEMP/gpu-conformance-baseline" --baseline-fallback)
          fi
        else # the pull request adds them
          sides=(run "--settings=$SETTINGS" ${STACK:+"--stack=$STACK"})
        fi
        "$RUNNER_TEMP/gpu-conformance/bin/gpu-conformance" "${sides[@]}" --target="$TARGET" \
          --report-dir="$REPORT_DIR" ${PROFILE:+"--profile=$PROFILE"}

    # A "no go" has runs that are worth keeping too.
    - id: kept
      name: Keep the run for a later baseline
      if: ${{ !cancelled() && steps.baseline.outputs.side != '' }}
      shell: bash
      env:
        REPORT_DIR: ${{ inputs.report-dir }}
        SIDE: ${{ steps.baseline.outputs.side }}
      run: |
        if [ -f "$REPORT_DIR/$SIDE/evidence/inputs.json" ]; then
          rm -rf "$RUNNER_TEMP/gpu-conformance-baseline"
          cp -R -- "$REPORT_DIR/$SIDE" "$RUNNER_TEMP/gpu-conformance-baseline"
          echo "exists=true" >>"$GITHUB_OUTPUT"
        fi

    - name: Save the run
      uses: actions/cache/save@v4
      if: ${{ !cancelled() && steps.kept.outputs.exists == 'true' }}
      with:
        path: ${{ runner.temp }}/gpu-conformance-baseline
        key: ${{ steps.baseline.outputs.key }}

    - name: Run the suite
      if: inputs.base == '' && inputs.merge != 'true'
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        STACK: ${{ inputs.stack }}
        PROFILE: ${{ inputs.profile }}
        SETTINGS: ${{ inputs.settings }}
        REPORT_DIR: ${{ inputs.report-dir }}
        SHARD: ${{ inputs.shard }}
      run: |
        "$RUNNER_TEMP/gpu-conformance/bin/gpu-conformance" run --target="$TARGET" --report-dir="$REPORT_DIR" \
          ${STACK:+"--stack=$STACK"} ${PROFILE:+"--profile=$PROFILE"} ${SETTINGS:+"--settings=$SETTINGS"} \
          ${SHARD:+"--shard=$SHARD"}

    - uses: actions/download-artifact@v4
      if: inputs.merge == 'true'
      with:
        pattern: ${{ inputs.artifact }}-shard-*
        path: ${{ runner.temp }}/gpu-conformance-shards/${{ inputs.artifact }}

    - name: Merge the shards
      if: inputs.merge == 'true'
      shell: bash
      env:
        ARTIFACT: ${{ inputs.artifact }}
        REPORT_DIR: ${{ inputs.report-dir }}
      run: |
        shards=$RUNNER_TEMP/gpu-conformance-shards/$ARTIFACT
        if [ -z "$(find "$shards" -name report.json 2>/dev/null)" ]; then
          printf '## GPU conformance: INCOMPLETE\n\nNo shard uploaded a report.\n' | tee -a "$GITHUB_STEP_SUMMARY"
          exit 1
        fi
        "$RUNNER_TEMP/gpu-conformance/bin/gpu-conformance" merge "$shards" --report-dir="$REPORT_DIR"

    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() && steps.shard.outcome == 'success' }}
      with:
        name: ${{ inputs.artifact }}${{ steps.shard.outputs.suffix }}
        path: ${{ inputs.report-dir }}
