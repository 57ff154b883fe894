#!/usr/bin/env bash
# Installs what is missing, and builds the Debian packages into build/package/.
# FLOW_MESON_OPTIONS holds more options for `meson setup`.
set -euo pipefail
# shellcheck source=tools/setup.sh
. "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

command -v dpkg >/dev/null || fail "This needs Debian or Ubuntu. docs/install.md has other ways to install."
read -ra build_depends < <(sed -n '/^Build-Depends:/,/^[A-Z]/s/^ \([a-z0-9.+-]*\).*/\1/p' "$root/debian/control" | xargs)
install_packages build-essential "${build_depends[@]/debhelper-compat/debhelper}"
find_toolkit
has_toolkit || FLOW_MESON_OPTIONS="-Dcuda=disabled ${FLOW_MESON_OPTIONS:-}"
export FLOW_MESON_OPTIONS

# dpkg-buildpackage writes into the tree and into its parent, so it is given a copy.
output=$build/package
rm -rf "$output"
mkdir -p "$output/source/build"
tar -C "$root" --anchored --exclude=./build --exclude='./.*' -c . | tar -C "$output/source" -x
# For its PyArrow.
[[ ! -d $build/venv ]] || ln -s "$build/venv" "$output/source/build/venv"

say "Building in ${output#"$root"/}/"
cd "$output/source"
dpkg-buildpackage --build=binary --no-sign >"$output/build.log" 2>&1 ||
  fail "$(tail -n 40 "$output/build.log")" "The build failed. The whole log is $output/build.log."
cd "$output"
rm -rf source
say "$(grep -E '^ +[A-Za-z ]+: (YES|NO)$' build.log)" "To install:" "  sudo apt-get install $(echo "$output"/*.deb)"
