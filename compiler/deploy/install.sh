#!/bin/sh
# usage: install.sh [NODE[=HOST]]... Written by `sio deploy`.
#
# Installs nodes as services and starts them: on this machine, or by ssh on HOST. A device of a fleet is INSTANCE.NODE.
# With no arguments, all of them go on this machine. The variables that a node expands are taken from this
# environment. With DESTDIR set, the files go under that folder, and nothing is started.
set -eu
cd "$(dirname "$0")"
program='' all='' node='' service='' has_keys='' variables=''

# THE PLAN

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# Sets `own`, which names the running unit and its secrets, `unit` and `keys`; or fails, before anything is changed.
prepare() {
    case $1 in *[!A-Za-z0-9_.:-]*) fail "\`$1\` cannot be the name of a node or a device" ;; esac
    look_up "$1" || fail "there is no \`$1\`; there are: $all"
    if [ "$1" = "$node" ]; then
        own=$service unit=$service.service keys=$node.keys
    else
        own=$service@${1%.*} unit=$service@.service keys=$node.devices/${1%.*}.keys
    fi
    [ "$has_keys" = no ] || [ -f "./$keys" ] || fail "there is no $keys; give \`sio deploy\` this device's --instance"
    for name in $variables; do
        printenv "$name" >/dev/null || fail "set the variable $name, which \`$node\` needs"
    done
}

# Lays the node's files out under a folder, as they will be under /.
stage() {
    mkdir -p "$1/opt/sio" "$1/etc/systemd/system" "$1/etc/sio"
    cp -R "./$node.files" "$1/opt/sio/$program"
    cp "./$unit" "$1/etc/systemd/system/"
    chmod -R u=rwX,go=rX "$1/opt" "$1/etc"
    [ "$has_keys" = no ] || cp "./$keys" "$1/etc/sio/$own.keys"
    for name in $variables; do
        printf '%s="%s"\n' "$name" "$(printenv "$name" | sed 's/[\\"$`]/\\&/g')" >>"$1/etc/sio/$own.variables"
    done
    find "$1/etc/sio" -type f -exec chmod 600 {} +
}

# Only files are packed, so no folder that is there already has its mode changed.
pack() {
    (cd "$1" && find . -type f -print0 | tar -c -f - --null -T -)
}

install_on() {
    unpack="umask 022 && tar -x -o -f - -C"
    start="systemctl daemon-reload && systemctl enable $own.service && systemctl restart $own.service"
    as_root="if [ \$(id -u) = 0 ]; then set --; else set -- sudo; fi; \"\$@\" sh -c '$unpack / && $start'"
    if [ -n "$1" ]; then
        # shellcheck disable=SC2029 # The command is made here, for there.
        ssh -- "$1" "$as_root"
    elif [ -n "${DESTDIR-}" ]; then
        mkdir -p "$DESTDIR" && sh -c "$unpack \"\$1\"" sh "$DESTDIR"
    else
        sh -c "$as_root"
    fi
}

case ${DESTDIR:-/} in /*) ;; *) DESTDIR=$OLDPWD/$DESTDIR ;; esac
# shellcheck disable=SC2086 # One word for each.
[ $# -gt 0 ] || set -- $all
for what; do
    prepare "${what%%=*}"
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for what; do
    prepare "${what%%=*}"
    case $what in *=*) host=${what#*=} ;; *) host='' ;; esac
    rm -rf "$scratch/root"
    stage "$scratch/root"
    pack "$scratch/root" | install_on "$host"
    echo "installed $own${host:+ on $host}"
done
