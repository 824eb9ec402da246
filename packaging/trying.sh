# shellcheck shell=bash
# What the try-* scripts share: a scratch folder, and the test of an installed program.

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect CODE TEXT COMMAND...: the command exits with that code, and prints that text.
expect() {
  local code=$1 text=$2 status=0
  shift 2
  "$@" >"$work/output" 2>&1 || status=$?
  if [[ $status != "$code" ]] || ! grep -qF -- "$text" "$work/output"; then
    cat "$work/output"
    echo "FAILED: $* gave exit code $status; expected $code and \"$text\"" >&2
    exit 1
  fi
}

# works FOLDER: the programs there check and prove, with nothing else on PATH.
works() {
  local alone=(env "PATH=$1" "KUBECONFIG=$work/no-kubeconfig")
  expect 0 "scalecheck $("$root/packaging/version")" "${alone[@]}" kubectl-scalecheck --version
  expect 1 "1 ok, 1 nosel, 1 broken" "${alone[@]}" scalecheck check "$root/examples"
  expect 0 "the HPA raised the count" "${alone[@]}" scalecheck prove "$root/examples/ok.yaml"
}
