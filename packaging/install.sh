#!/bin/sh
# Installs scalecheck and kubectl-scalecheck from a release, after checking the archive's checksum.
#
#   SCALECHECK_INSTALL_DIR   where to put them; ~/.local/bin by default
#   SCALECHECK_RELEASE_URL   a mirror of the release's files; file:// works too
#
# It exits 3 if the release has no archive for this machine, and 1 on any other failure.
set -eu

# packaging/assemble fills this in.
released=

fail() {
  echo "error: $2" >&2
  exit "$1"
}

# The message leaves out a mirror's user and password.
download() {
  curl --fail --silent --show-error --location --retry 3 --output "$1" "$release/$1" ||
    fail 3 "cannot download $(printf '%s\n' "$release" | sed 's|^\([^/]*//\)\{0,1\}.*@|\1***@|')/$1"
}

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Nothing runs before the last line, so a script that arrives cut off does nothing.
main() {
  release=${SCALECHECK_RELEASE_URL:-$released}
  [ -n "$release" ] || fail 1 "set SCALECHECK_RELEASE_URL to where the release's files are"
  command -v curl >/dev/null || fail 1 "this needs curl"

  exe=
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    MINGW* | MSYS* | CYGWIN*) os=windows exe=.exe ;;
    *) fail 3 "there is no archive for $(uname -s); build it with cargo" ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail 3 "there is no archive for $(uname -m); build it with cargo" ;;
  esac
  archive=scalecheck-$os-$arch.tar.gz

  folder=${SCALECHECK_INSTALL_DIR:-$HOME/.local/bin}
  mkdir -p "$folder" || fail 1 "set SCALECHECK_INSTALL_DIR to a folder that you may write to"
  folder=$(CDPATH='' cd "$folder" && pwd)
  # In the same folder, so that each program is replaced in one step.
  work=$(mktemp -d "$folder/.scalecheck.XXXXXX") || fail 1 "set SCALECHECK_INSTALL_DIR to a folder that you may write to"
  trap 'cd / && rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM
  cd "$work"

  download "$archive"
  download SHA256SUMS
  grep -qxF "$(checksum <"$archive")  $archive" SHA256SUMS ||
    fail 1 "$archive does not have the checksum that SHA256SUMS gives; nothing was installed"
  tar -xzof "$archive"
  version=$("./scalecheck$exe" --version)
  mv -f "scalecheck$exe" "kubectl-scalecheck$exe" "$folder"

  echo "installed $version in $folder"
  case :$PATH: in
    *:"$folder":*) ;;
    *) echo "add that folder to PATH to run it by name" ;;
  esac
}

main
