# shellcheck shell=bash
# The set-up that .ci/run and the other `run` scripts share. Each step does only what is missing.
# It reports on standard error, so that standard output is the results alone.
#
#   FLOW_PREBUILT=1        install and build nothing: use the plugin, programs and Python that are on the paths
#   FLOW_MESON_OPTIONS     more options for `meson setup`

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
wants_emulator=

say() { printf '%s\n' "$@" >&2; }

fail() {
  say "$@"
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$output" "This failed: $*"
}

is_prebuilt() { [[ -n ${FLOW_PREBUILT:-} ]]; }

has_gpu() { [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]]; }

install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu, so these packages, or their like, are taken to be installed: $*"
    return
  fi
  for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "There is no sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  # One unreachable source need not stop the installation, which reports its own failure.
  "${as_root[@]}" apt-get update -qq >&2 || say "Some package lists could not be updated."
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# install_python_packages FOLDER REQUIREMENTS: into the virtual environment at FOLDER.
install_python_packages() {
  local record
  record=$1/installed-$(basename "$(dirname "$2")")-$(basename "$2")
  if ! cmp -s "$2" "$record" || ! "$1/bin/python3" -c '' 2>/dev/null; then
    install_packages python3 python3-venv
    say "Installing the Python packages of ${2#"$root"/} into ${1#"$root"/}"
    quietly python3 -m venv "$1"
    quietly "$1/bin/python3" -m pip install --requirement "$2"
    cp "$2" "$record"
  fi
}

# Puts a Python with the packages of these requirements files first on PATH.
use_python() {
  local requirements
  is_prebuilt && return
  for requirements; do
    install_python_packages "$build/venv" "$requirements"
  done
  export PATH=$build/venv/bin:$PATH
}

explain_toolkit() {
  local system
  # shellcheck source=/dev/null
  system=$(. /etc/os-release && echo "$ID${VERSION_ID//./}")/$(uname -m | sed s/aarch64/sbsa/)
  say "There is a GPU but no CUDA toolkit that suits it. To use the GPU, run these, then this command again:" \
    "  wget https://developer.download.nvidia.com/compute/cuda/repos/$system/cuda-keyring_1.1-1_all.deb" \
    "  sudo dpkg -i cuda-keyring_1.1-1_all.deb && sudo apt-get update" \
    "  sudo apt-get install cuda-toolkit-${1/./-}"
}

at_least() { printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

# The newest CUDA that the driver can run.
driver_version() { nvidia-smi | sed -n 's/.*CUDA[A-Z ]* Version: *\([0-9]*\.[0-9]*\).*/\1/p'; }

# Whether the nvcc on PATH is new enough for the project, and not too new for the driver, if there is one.
has_toolkit() {
  local version
  version=$(nvcc --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p') || return
  at_least "$version" 12.1 && { ! has_gpu || at_least "$(driver_version)" "${version%%.*}"; }
}

fetch_toolkit() {
  local toolkit
  install_python_packages "$build/cuda" "$root/tools/cuda-requirements.txt"
  toolkit=$(echo "$build"/cuda/lib/python*/site-packages/nvidia/cu13)
  export PATH=$toolkit/bin:$PATH LD_LIBRARY_PATH=$toolkit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Puts a toolkit on PATH if one is installed. If a GPU or the emulator needs one, gets it or says how to.
find_toolkit() {
  local toolkit=${CUDA_HOME:-/usr/local/cuda}
  if ! has_toolkit && PATH=$toolkit/bin:$PATH has_toolkit; then
    export PATH=$toolkit/bin:$PATH
  fi
  if has_toolkit; then
    return
  elif ! has_gpu; then
    [[ -z $wants_emulator || ${FLOW_MESON_OPTIONS:-} == *cuda=disabled* ]] || fetch_toolkit
  elif ! at_least "$(driver_version)" 12.1; then
    say "There is a GPU, but its driver is too old for CUDA 12.1. To use it, install NVIDIA's driver 530 or later."
  elif ! at_least "$(driver_version)" 13.0; then
    explain_toolkit "$(driver_version)"
  else
    fetch_toolkit
  fi
}

# configure FOLDER [OPTION...]
configure() {
  local folder=$1 options extra state again=()
  # The kernels that nvcc compiles are needed for this machine's GPU alone; with none, for any one.
  options=(-Dgpu_arch="$(has_gpu && echo native || echo sm_90)" -Dcuda="$(has_toolkit && echo auto || echo disabled)")
  read -ra extra <<<"${FLOW_MESON_OPTIONS:-}"
  options+=("${extra[@]}" "${@:2}")
  state="${options[*]} $(command -v nvcc || true) $("$root/tools/find-pyarrow.sh" || true)"
  state+=" $(pkg-config --modversion ompi-c 2>/dev/null || true)"
  if [[ -f $folder/build.ninja ]]; then
    [[ $(cat "$folder/configured-with" 2>/dev/null) == "$state" ]] && return
    again=(--reconfigure)
  fi
  say "Configuring and building in ${folder#"$root"/}/"
  quietly meson setup "${again[@]}" "${options[@]}" "$folder" "$root"
  echo "$state" >"$folder/configured-with"
}

run_ninja() { if [[ -t 2 ]]; then ninja -C "$@" >&2; else quietly ninja -C "$@"; fi; }

install_build_packages() {
  install_packages build-essential meson ninja-build pkg-config gstreamer1.0-tools libgstreamer1.0-dev \
    libgstreamer-plugins-base1.0-dev libcairo2-dev libfast-float-dev libsimdjson-dev libxxhash-dev zlib1g-dev
}

# Builds these Ninja targets, or all, and lets GStreamer find the plugin.
build_project() {
  is_prebuilt && return
  install_build_packages
  # For CUDAMemory. It brings many packages with it.
  if has_gpu || [[ -n $wants_emulator ]]; then install_packages libgstreamer-plugins-bad1.0-dev; fi
  pkg-config --atleast-version=1.22 gstreamer-1.0 ||
    fail "GStreamer 1.22 or later is needed, as in Debian 12 and Ubuntu 24.04."
  find_toolkit
  # Meson looks for Boost only when it configures.
  configure "$build" ${wants_emulator:+-Dtests=enabled}
  run_ninja "$build" "$@"
  export GST_PLUGIN_PATH=$build/plugins${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH} GST_REGISTRY=$build/registry.bin
}

# Builds everything, with the emulator.
build_tests() {
  is_prebuilt && return
  wants_emulator=1
  install_packages libboost-context-dev gstreamer1.0-plugins-base gstreamer1.0-plugins-good fonts-dejavu-core \
    gobject-introspection libgirepository1.0-dev gir1.2-gst-plugins-base-1.0 python3-gi python3-numpy \
    libopenmpi-dev openmpi-bin
  # The plugin for Arrow is built on the libraries in PyArrow.
  install_python_packages "$build/venv" "$root/tests/requirements.txt"
  build_project all
  GST_PLUGIN_PATH+=:$build/tests/elements
}

# After build_tests.
build_with_sanitizers() {
  configure "$build/sanitized" -Db_sanitize=address,undefined -Dc_args=-fsanitize=float-cast-overflow
  run_ninja "$build/sanitized"
}

# The sanitiser could not follow Arrow's own threads.
build_with_thread_sanitizer() {
  configure "$build/threads" -Db_sanitize=thread -Db_lundef=false -Darrow=disabled
  run_ninja "$build/threads"
}

builds() { grep -q "$1" "$build/build.ninja"; }

has_emulator() { if is_prebuilt; then [[ -f ${FLOW_TEST_EMULATOR:-} ]]; else builds libflow-emulator; fi; }

# A build names nvcc even if it then refuses the toolkit, but has this target only with CUDA.
can_use_gpu() { has_gpu && { is_prebuilt || builds radix-sort; }; }

say_if_cpu_only() {
  if ! has_gpu; then
    say "No NVIDIA GPU was found, so this runs on the CPU."
  elif ! can_use_gpu; then
    say "This build has no CUDA back end, so it runs on the CPU."
  fi
}
