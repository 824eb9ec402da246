name: scalecheck
description: Find out whether CRDs, autoscalers and PDBs will scale, and if not, why not
inputs:
  command:
    description: check reads the files; prove runs them on a throwaway control plane
    default: check
  paths:
    description: Files and folders to check, one a line. By default the repository, or for prove what [prove] in .scalecheck.toml names
    default: ""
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
    description: For check. true renders every chart and deployed kustomization, with the runner's helm and kustomize
    default: ""
  operator:
    description: For prove. The command that runs your operator, such as go run ./cmd
    default: ""
  release-url:
    description: A mirror of the release's files. By default they come from this action's repository
    default: ""
runs:
  using: composite
  # Inputs come in through the environment, so that none is ever read as shell code.
  steps:
    - id: release
      shell: bash
      env:
        RELEASE_URL: ${{ inputs.release-url }}
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'

    # With no release it builds. The binary is saved at once, so a failed check keeps it.
    - id: built
      if: steps.release.outputs.installed != 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/scalecheck
        key: scalecheck-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.source }}
    - id: build
      if: steps.release.outputs.installed != 'true' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/build"'
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/scalecheck
        key: scalecheck-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.source }}

    - id: servers
      if: inputs.command == 'prove'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/scalecheck-servers
        key: scalecheck-servers-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.pins }}
    - id: run
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        PATHS: ${{ inputs.paths }}
        FOR: ${{ inputs.for }}
        FAIL_ON: ${{ inputs.fail-on }}
        STRICT: ${{ inputs.strict }}
        BASELINE: ${{ inputs.baseline }}
        RENDER: ${{ inputs.render }}
        OPERATOR: ${{ inputs.operator }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/run"'
    # Also after a failure, which is when people run it again.
    - if: always() && steps.run.outputs.downloaded == 'true' && steps.servers.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/scalecheck-servers
        key: scalecheck-servers-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.pins }}
