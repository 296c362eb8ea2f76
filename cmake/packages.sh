#!/bin/sh
# usage: packages.sh GROUP...
# Installs what is missing of those groups' Debian packages. Without apt it only says what they are.
set -eu

# That of the system's own GCC, if that is recent enough. sio builds without it, too.
jit_package() {
    version=$(gcc -dumpversion 2>/dev/null || apt-cache depends gcc 2>/dev/null | sed -n 's/.*Depends: gcc-\([0-9]*\)$/\1/p')
    version=${version%%.*}
    [ "${version:-0}" -lt 12 ] || echo "libgccjit-$version-dev"
}

packages_of() {
    case $1 in
    build) echo gcc libc6-dev make cmake pkg-config flex bison libyaml-dev libjansson-dev libmbedtls-dev \
        libmosquitto-dev librdkafka-dev "$(jit_package)" ;;
    test) echo check mosquitto mosquitto-clients kcat openssl python3 python3-jsonschema python3-yaml \
        clang libclang-rt-dev graphviz tzdata ;;
    arm) echo qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross \
        gcc-arm-linux-gnueabi libc6-dev-armel-cross ;;
    package) echo dpkg-dev file git zsh fish ;;
    lint) echo git clang-format clang-tidy flake8 shellcheck ;;
    editors) echo vim emacs-nox elpa-eglot graphviz ;;
    bench) echo time mawk python3 ;;
    fuzz) echo clang libclang-rt-dev ;;
    *) echo "packages.sh: no group $1" >&2 && exit 2 ;;
    esac
}

wanted=$(for group in "$@"; do packages_of "$group"; done | tr '\n' ' ')

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This needs your system's versions of these Debian packages: $wanted" >&2
    exit 0
fi

missing=
for package in $wanted; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing the missing packages:$missing" >&2
as_root=
if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || { echo "As root, run: apt-get install$missing" >&2 && exit 1; }
    as_root=sudo
fi
$as_root apt-get update -qq
# shellcheck disable=SC2086 # One word for each package.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
