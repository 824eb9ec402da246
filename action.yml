name: scalecheck
description: Check the scale subresource of CRDs, and the autoscalers that use it
inputs:
  paths:
    description: Files and folders to check, one a line
    default: .
  for:
    description: The consumers that every type must serve, such as hpa,pdb
    default: ""
  fail-on:
    description: The lowest level that fails the step (error, warning, note or never)
    default: ""
  strict:
    description: true fails the step when something was not judged, or nothing was
    default: ""
  baseline:
    description: A saved JSON report; only findings that it lacks fail the step
    default: ""
  render:
    description: true renders every chart and top kustomization, with the runner's helm and kustomize
    default: ""
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "digest=$(find Cargo.* src examples -type f | sort | xargs cat | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/scalecheck
        key: scalecheck-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --locked --path "$GITHUB_ACTION_PATH" --bin scalecheck --root "$RUNNER_TEMP/scalecheck"
    - shell: bash
      # Inputs come in through the environment, so that none is ever read as shell code.
      env:
        PATHS: ${{ inputs.paths }}
        FOR: ${{ inputs.for }}
        FAIL_ON: ${{ inputs.fail-on }}
        STRICT: ${{ inputs.strict }}
        BASELINE: ${{ inputs.baseline }}
        RENDER: ${{ inputs.render }}
      run: |
        arguments=(check ${FOR:+"--for=$FOR"} ${FAIL_ON:+"--fail-on=$FAIL_ON"} ${STRICT:+"--strict=$STRICT"} ${BASELINE:+"--baseline=$BASELINE"})
        if [[ $RENDER == true ]]; then arguments+=(--render); fi
        paths=()
        while IFS= read -r path; do
          if [[ -n $path ]]; then paths+=("$path"); fi
        done <<<"$PATHS"
        scalecheck=$RUNNER_TEMP/scalecheck/bin/scalecheck
        "$scalecheck" "${arguments[@]}" -o markdown -- "${paths[@]}" >>"$GITHUB_STEP_SUMMARY" 2>/dev/null || true
        "$scalecheck" "${arguments[@]}" -o github -- "${paths[@]}"
