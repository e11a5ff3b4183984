#!/bin/bash
# Builds and runs first_program.c, outside the source tree, by each way of getting svmx.
set -euo pipefail
cd "$(dirname "$0")"
. ../support/tap.sh
here=$PWD
top=$(realpath ../..)
program=$top/examples/first_program.c
prefix=$scratch/prefix
export SVMX_DEVICES=0.0,0.1 SVMX_CACHE=$scratch/cache
cd "$scratch"

# runs DEVICES COMMAND...
runs() {
    "${@:2}" | grep -x "[0-9]* hits on $1 devices, 0 bins wrong"
}

# analyses COMMAND...: first_program runs, and svmx-analyze has read its kernel.
analyses() {
    rm -rf "$SVMX_CACHE"
    runs 2 "$@"
    compgen -G "$SVMX_CACHE/*.facts"
}

# finds PATH COMMAND...: svmx-info names this analyzer.
finds() {
    "${@:2}" --json | grep -F "\"analyzer\": \"$1\""
}

# runs_unchanged SVMX_RUN: a program that links only OpenCL gets svmx's platform, and its kernel is read.
runs_unchanged() {
    rm -rf "$SVMX_CACHE"
    cc "$top/examples/opencl_update.c" -o unchanged -lOpenCL
    "$1" --each --devices 0.0,0.1,0.0 --contexts separate ./unchanged 12 | grep ' on 3 devices, 0 words wrong$'
    compgen -G "$SVMX_CACHE/*.facts"
}

# uses_library_in FOLDER SVMX_RUN
uses_library_in() {
    "$2" printenv OCL_ICD_FILENAMES | xargs -d '\n' realpath | grep -F "$1/"
}

is_static() {
    [[ $(readelf -d "$1") != *libsvmx* ]]
}

# A repository of the tree as it stands, so that changes not yet committed are tried too.
archive() {
    mkdir repository
    tar -C "$top" --anchored --exclude=./.git --exclude='./build*' -c . | tar -C repository -x
    git -C repository init -q
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm 'Take a snapshot'
    meson setup --auto-features=disabled repository/build repository
    meson dist -C repository/build --no-tests
    mv repository/build/meson-dist/svmx-*.tar.xz svmx.tar.xz
}

unpack() {
    mkdir -p "$1"
    tar -C "$1" --strip-components=1 -xf svmx.tar.xz
}

# The sources are gone before anything runs, so nothing can be read from them.
install_archive() {
    unpack source
    meson setup --prefix="$prefix" --libdir=lib --auto-features=disabled -Dtools=enabled -Ddocs=enabled \
        -Danalyzer=enabled source/build source
    meson install -C source/build
    DESTDIR=$scratch/stage meson install -C source/build
    finds "$scratch/source/build/tools/analyze/svmx-analyze" source/build/tools/info/svmx-info
    rm -rf source
}

# has_tools_and_manual PREFIX LIBDIR
has_tools_and_manual() {
    local version
    version=$(PKG_CONFIG_PATH=$2/pkgconfig pkg-config --modversion svmx)
    grep "^## $version" "$top/CHANGELOG.md"
    for tool in svmx-analyze svmx-info svmx-check svmx-bench svmx-run; do
        LD_LIBRARY_PATH=$2 "$1/bin/$tool" --version | grep -F "$version"
        compgen -G "$1/share/man/man1/$tool.1*"
    done
    while IFS=@ read -r call _; do
        compgen -G "$1/share/man/man3/$call.3*"
    done <"$top/tests/abi/symbols.txt"
}

pkg_config_shared() {
    # shellcheck disable=SC2046 # The flags are several words.
    cc "$program" -o shared $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs svmx)
    LD_LIBRARY_PATH=$prefix/lib analyses ./shared
    LD_LIBRARY_PATH=$prefix/lib finds "$prefix/bin/svmx-analyze" "$prefix/bin/svmx-info"
}

installed_run() {
    LD_LIBRARY_PATH=$prefix/lib runs_unchanged "$prefix/bin/svmx-run"
    LD_LIBRARY_PATH=$prefix/lib uses_library_in "$prefix/lib" "$prefix/bin/svmx-run"
    # A loader would offer the platform to every program if it found such a file.
    [[ -z $(find "$prefix" stage -name '*.icd' -path '*/OpenCL/vendors/*') ]]
}

# What DESTDIR received is a prefix that has moved, and it keeps to its own analyzer.
moved_prefix() {
    local moved="$scratch/moved prefix"
    mv "stage$prefix" "$moved"
    LD_LIBRARY_PATH=$moved/lib finds "$moved/bin/svmx-analyze" "$moved/bin/svmx-info"
    LD_LIBRARY_PATH=$moved/lib analyses ./shared
    LD_LIBRARY_PATH=$moved/lib runs_unchanged "$moved/bin/svmx-run"
    LD_LIBRARY_PATH=$moved/lib uses_library_in "$moved/lib" "$moved/bin/svmx-run"
}

# The library has no analyzer beside it, and then none at all.
analyzer_elsewhere() {
    local info=(env LD_LIBRARY_PATH="$scratch/alone/lib" "$prefix/bin/svmx-info")
    mkdir -p alone/lib elsewhere
    cp -P "$prefix"/lib/libsvmx.so* alone/lib
    finds "$prefix/bin/svmx-analyze" "${info[@]}"
    mv "$prefix/bin/svmx-analyze" elsewhere
    trap 'mv elsewhere/svmx-analyze "$prefix/bin"' EXIT
    PATH=$scratch/elsewhere:$PATH finds "$scratch/elsewhere/svmx-analyze" "${info[@]}"
    SVMX_ANALYZE=elsewhere/svmx-analyze finds "$scratch/elsewhere/svmx-analyze" "${info[@]}"
    PATH=elsewhere:$PATH "${info[@]}" >report
    ! grep -F "$scratch/elsewhere" report
}

without_llvm() {
    unpack bare
    meson setup --prefix="$scratch/nowhere" --optimization=0 --auto-features=disabled -Danalyzer=auto \
        -Dllvm_config=/no/llvm-config -Dtools=enabled -Dexamples=enabled bare/build bare
    meson compile -C bare/build svmx-info first_program
    runs 2 bare/build/examples/first_program
    command -v svmx-analyze || bare/build/tools/info/svmx-info | grep "^Analyzer .*none: .*clang and LLVM"
}

pkg_config_static() {
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    # shellcheck disable=SC2046
    cc "$program" -o static $(pkg-config --cflags svmx) -Wl,--as-needed -l:libsvmx.a $(pkg-config --static --libs svmx)
    is_static static
    analyses ./static
}

# with_cmake NAME PREFIX
with_cmake() {
    cp -r "$here/cmake" "$1"
    cp "$program" "$1"
    cmake -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$2"
    cmake --build "$1/build"
    is_static "$1/build/with_static"
    analyses "$1/build/with_shared"
    analyses "$1/build/with_static"
}

subproject() {
    cp -r "$here/parent" .
    cp "$program" parent
    mkdir parent/subprojects
    printf '%s\n' '[wrap-git]' "url = file://$scratch/repository" 'revision = HEAD' \
        '[provide]' 'dependency_names = svmx' >parent/subprojects/svmx.wrap
    meson setup --force-fallback-for=svmx parent/build parent
    meson compile -C parent/build first_program
    analyses parent/build/first_program
    [[ -z $(find parent/build/subprojects -type d \( -name info -o -name examples -o -name tests -o -name docs \)) ]]
}

# Unpacked rather than installed, to leave the machine as it was.
debian_packages() {
    unpack packages/source
    (cd packages/source && DEB_BUILD_OPTIONS=nocheck dpkg-buildpackage --build=binary --no-sign)
    for package in packages/*.deb; do
        dpkg-deb -x "$package" root
    done
    local usr=$scratch/root/usr lib
    lib=$usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)
    # shellcheck disable=SC2046
    cc "$program" -o packaged $(PKG_CONFIG_PATH=$lib/pkgconfig pkg-config --define-variable=prefix="$usr" --cflags --libs svmx)
    LD_LIBRARY_PATH=$lib analyses ./packaged
    LD_LIBRARY_PATH=$lib finds "$usr/bin/svmx-analyze" "$usr/bin/svmx-info"
    LD_LIBRARY_PATH=$lib runs_unchanged "$usr/bin/svmx-run"
    [[ ! -e root/etc ]]
    dpkg-deb -f packages/svmx-analyze_*.deb Depends | grep 'clang-[0-9]'
    has_tools_and_manual "$usr" "$lib"
    PATH=$usr/bin:$PATH with_cmake packaged-cmake "$usr"
}

check 'meson dist' archive
check 'meson install, from the archive' install_archive
check 'tools and man pages' has_tools_and_manual "$prefix" "$prefix/lib"
check 'pkg-config, shared' pkg_config_shared
check 'pkg-config, static' pkg_config_static
check 'svmx-run' installed_run
check 'DESTDIR, and a prefix that has moved' moved_prefix
check 'svmx-analyze somewhere else' analyzer_elsewhere
for setup in fine/shared coarse/shared copy/shared auto/separate coarse/separate copy/separate; do
    for devices in 2:0.0,0.1 3:0.0,0.1,0.0; do
        check "first_program, $setup, ${devices%:*} devices" runs "${devices%:*}" env LD_LIBRARY_PATH="$prefix/lib" \
            SVMX_STRATEGY="${setup%/*}" SVMX_CONTEXTS="${setup#*/}" SVMX_DEVICES="${devices#*:}" ./shared
    done
done
check 'CMake' with_cmake cmake "$prefix"
check 'Meson subproject' subproject
check 'Debian packages' debian_packages
check 'a build without LLVM' without_llvm
plan
