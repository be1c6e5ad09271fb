# shellcheck shell=bash
# Steps that the scripts share. Sourcing this moves to the repository's root.

caller_folder=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# shellcheck disable=SC2034 # used by the scripts that source this
build_packages=(build-essential cmake ninja-build pkg-config zlib1g-dev libpng-dev libtiff-dev
    libcjson-dev libexpat1-dev libjpeg-dev liblcms2-dev)
# shellcheck disable=SC2034
test_packages=(ffmpeg libcriterion-dev libjxl-devtools libopenjp2-7-dev libopenjp2-tools libssl-dev
    parallel python3-gdal python3-jpylyzer python3-numpy python3-pil python3-skimage
    python3-tifffile strace)

# The command's results are checked with Python modules that only the system's Python sees.
[[ ! -x /usr/bin/python3 ]] || export Python3_ROOT_DIR=${Python3_ROOT_DIR:-/usr}

heading() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# A path from the command line, made absolute.
from_caller() { (cd "$caller_folder" && realpath -m -- "$1"); }

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu: assuming that the equivalents of these are installed: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    heading "Installing ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

has_cuda_toolkit() { command -v "${CUDACXX:-nvcc}" >/dev/null; }

# build_preset NAME [CMAKE OPTION...]
build_preset() {
    quietly cmake --preset "$@"
    quietly cmake --build --preset "$1" --parallel "$jobs"
}

# The architectures of this machine's GPUs or, without any, the oldest supported one and Hopper.
local_architectures() {
    local found
    found=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
        grep -E '^[0-9]+\.[0-9]$' | tr -d . | sort -u | paste -sd ';') || true
    echo "${CUDAARCHS:-${found:-75;90}}"
}

# test_preset NAME [CTEST OPTION...]
test_preset() {
    ctest --test-dir "build/$1" --output-on-failure --no-tests=error --timeout 900 \
        --parallel "$jobs" "${@:2}"
}

# draw_image WIDTH HEIGHT LARGEST_SAMPLE: prints a PPM file with rings, squares and grain.
draw_image() {
    awk -v width="$1" -v height="$2" -v maximum="$3" 'BEGIN {
        print "P3", width, height, maximum
        for (y = 0; y < height; y++)
            for (x = 0; x < width; x++) {
                u = x / width
                v = y / height
                red = 0.47 + 0.24 * sin(650 * (u - 0.3) ^ 2 + 200 * (v - 0.4) ^ 2) + rand() / 40
                green = 0.75 * u + (int(16 * u) + int(9 * v)) % 2 / 5
                blue = 0.5 + 0.4 * sin(14 * u) * cos(10 * v) + rand() / 40
                printf "%d %d %d\n", red * maximum, green * maximum, blue * maximum
            }
    }'
}
