#!/bin/sh
# usage: packages.sh GROUP...
# Installs what is missing of those groups' Debian packages, or says what they are. It never stops the build: many are
# optional, and CMake names any that it cannot do without.
set -eu

# That of the system's own GCC, if that is recent enough. sio builds without it, too.
jit_package() {
    version=$(gcc -dumpversion 2>/dev/null || apt-cache depends gcc 2>/dev/null | sed -n 's/.*Depends: gcc-\([0-9]*\)$/\1/p')
    version=${version%%.*}
    [ "${version:-0}" -lt 12 ] || echo "libgccjit-$version-dev"
}

# The second column of each library that the runtime's tables name.
runtime_packages() {
    root=$(dirname "$0")/..
    sed -n 's/.*LIBRARY("[^"]*", "\([^"]*\)".*/\1/p' "$root/runtime/core/modules.def" "$root/runtime/io/connectors.def" | xargs
}

packages_of() {
    case $1 in
    build) echo gcc libc6-dev make cmake pkg-config flex bison libyaml-dev libjansson-dev tzdata "$(runtime_packages)" \
        "$(jit_package)" ;;
    test) echo check mosquitto mosquitto-clients kcat openssl python3 python3-jsonschema python3-yaml \
        clang libclang-rt-dev libnewlib-dev graphviz g++ ;;
    servers) echo postgresql sqlite3 python3-cbor2 python3-pymodbus python3-serial python3-serial-asyncio ;;
    arm) echo qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross \
        gcc-arm-linux-gnueabi libc6-dev-armel-cross gcc-arm-none-eabi picolibc-arm-none-eabi qemu-system-arm ;;
    package) echo dpkg-dev file git zsh fish ;;
    lint) echo git clang-format clang-tidy flake8 shellcheck ;;
    editors) echo vim emacs-nox elpa-eglot graphviz ;;
    bench) echo time mawk python3 postgresql sqlite3 mosquitto mosquitto-clients ;;
    fuzz) echo clang libclang-rt-dev ;;
    *) echo "packages.sh: no group $1" >&2 && exit 2 ;;
    esac
}

wanted=$(for group in "$@"; do packages_of "$group"; done | tr '\n' ' ')

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This needs your system's versions of these Debian packages: $wanted" >&2
    exit 0
fi

not_installed() {
    for package in $wanted; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || printf ' %s' "$package"
    done
}

missing=$(not_installed)
[ -n "$missing" ] || exit 0

# Those of the missing packages that apt has. The names differ between releases.
available() {
    for package in $missing; do
        if LC_ALL=C apt-cache policy "$package" 2>/dev/null | grep -q 'Candidate: [^(]'; then
            printf ' %s' "$package"
        fi
    done
}

give_up() {
    echo "Going on without these packages:$1" >&2
    exit 0
}

# So that a package that this release lacks does not ask for a password at every build.
[ -n "$(available)" ] || [ -z "$(apt-get indextargets 2>/dev/null)" ] || give_up "$missing"

as_root=
if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || give_up "$missing (root can add them with apt-get install)"
    as_root=sudo
fi

install() {
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

echo "Installing the missing packages:$missing" >&2
$as_root true || give_up "$missing"
$as_root apt-get update -qq || true
found=$(available)
# One that cannot be installed must not keep out the rest.
# shellcheck disable=SC2086 # One word for each package.
[ -z "$found" ] || install $found || for package in $found; do install "$package" || true; done
missing=$(not_installed)
[ -z "$missing" ] || give_up "$missing"
