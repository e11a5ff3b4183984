# shellcheck shell=bash
# What the scripts share. Source it from the top of the source tree.

# What the library, the tools and the examples need, with PoCL as the default driver.
# shellcheck disable=SC2034 # The scripts that source this file use it.
base_packages=(gcc libc6-dev meson ninja-build pkg-config ocl-icd-opencl-dev libhwloc-dev libjansson-dev
    patch pocl-opencl-icd)

# What svmx-analyze needs; where there are no such packages, the build does without it if it must. And dpkg-dev,
# without which Meson installs to lib64, where Debian looks for nothing.
! command -v apt-get >/dev/null || base_packages+=(clang llvm-dev dpkg-dev)

build_dir=${SVMX_BUILD_DIR:-build}

say() {
    echo "${0##*/}: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# Whether what a Debian package would bring is here, on a system that has no such packages.
has_equivalent() {
    case $1 in
    gcc | libc6-dev) command -v "${CC:-cc}" ;;
    ninja-build) command -v ninja ;;
    ocl-icd-opencl-dev) pkg-config --exists OpenCL ;;
    pocl-opencl-icd) compgen -G '/etc/OpenCL/vendors/*.icd' ;;
    lib*-dev)
        local name=${1#lib}
        pkg-config --exists "${name%-dev}"
        ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

describe() {
    case $1 in
    gcc) echo 'a C11 compiler' ;;
    libc6-dev) echo "the C library's headers" ;;
    ninja-build) echo 'Ninja' ;;
    ocl-icd-opencl-dev) echo 'an OpenCL ICD loader, and the OpenCL headers' ;;
    pocl-opencl-icd) echo 'an OpenCL driver, such as PoCL' ;;
    lib*-dev) echo "${1%-dev}, with its headers" ;;
    *) echo "$1" ;;
    esac
}

# need PACKAGE...: installs the Debian packages that are missing. Elsewhere, lists them and fails.
need() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        for package; do
            has_equivalent "$package" || missing+=("$(describe "$package")")
        done
        ((${#missing[@]} == 0)) || die "install these, and run this again:$(printf '\n  %s' "${missing[@]}")"
        return
    fi

    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    # One broken source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get -qq update || say 'apt-get update failed; trying the package lists as they are'
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -y --no-install-recommends install "${missing[@]}" >/dev/null
}

# configure DIR OPTION...: sets up a build folder, or changes the options of one that exists.
configure() {
    local dir=$1 again=() log
    shift
    [[ ! -f $dir/build.ninja ]] || again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$dir" "$@" 2>&1) || die "meson setup failed:"$'\n'"$log"
}

# run_tests DIR DRIVER ARGUMENT...: runs tests that are built, and counts them.
run_tests() {
    # Meson's names for set-ups hold neither dashes nor dots.
    local dir=$1 setup=${2//[-.]/_} status=0
    local log=$dir/meson-logs/testlog-$setup.json
    rm -f "$log"
    # One more than there are cores, since a test often waits.
    MESON_TESTTHREADS=${MESON_TESTTHREADS:-$(($(nproc) + 1))} \
        meson test -C "$dir" --no-rebuild --setup "$setup" "${@:3}" || status=$?
    [[ ! -f $log ]] || scripts/count-tests "$log" || status=1
    return "$status"
}

# usage SCRIPT: prints the comment at the head of a script, and exits.
usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$1"
    exit 0
}
