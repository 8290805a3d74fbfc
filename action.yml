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
      the files that they name, causes a regression.
    default: ""
  target:
    description: "`kind` or `embedded`."
    default: kind
  report-dir:
    description: The folder for the reports.
    default: gpu-conformance-reports
  artifact:
    description: The name of the uploaded reports. Each job of a matrix needs its own.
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

    # Bad input gives no key, and the run then reports it.
    - id: key
      name: Name the cache
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        STACK: ${{ inputs.stack }}
        SETTINGS: ${{ inputs.settings }}
      run: |
        key=$("$RUNNER_TEMP/gpu-conformance/bin/gpu-conformance" pull --key --target="$TARGET" \
          ${STACK:+"--stack=$STACK"} ${SETTINGS:+"--settings=$SETTINGS"}) || true
        echo "key=$key" >>"$GITHUB_OUTPUT"

    - uses: actions/cache@v4
      if: steps.key.outputs.key != ''
      with:
        path: ~/.cache/gpu-conformance
        key: gpu-conformance-${{ steps.key.outputs.key }}

    # Without sudo, the run says whether the limits will do.
    - name: Raise the inotify limits
      if: inputs.target == 'kind'
      shell: bash
      run: sudo -n sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288 || true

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
        else # the pull request adds them
          sides=(run "--settings=$SETTINGS" ${STACK:+"--stack=$STACK"})
        fi
        "$RUNNER_TEMP/gpu-conformance/bin/gpu-conformance" "${sides[@]}" --target="$TARGET" \
          --report-dir="$REPORT_DIR" ${PROFILE:+"--profile=$PROFILE"}
    - name: Run the suite
      if: inputs.base == ''
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        STACK: ${{ inputs.stack }}
        PROFILE: ${{ inputs.profile }}
        SETTINGS: ${{ inputs.settings }}
        REPORT_DIR: ${{ inputs.report-dir }}
      run: |
        "$RUNNER_TEMP/gpu-conformance/bin/gpu-conformance" run --target="$TARGET" --report-dir="$REPORT_DIR" \
          ${STACK:+"--stack=$STACK"} ${PROFILE:+"--profile=$PROFILE"} ${SETTINGS:+"--settings=$SETTINGS"}

    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.report-dir }}
