#!/bin/sh
# usage: start.sh [OPTIONS FOR KUBECTL]. Written by `sio deploy`.
#
# Builds the images, pushes them if they are for a registry, and applies the manifests. `start.sh images` stops after
# the images. ENGINE is docker or podman. The variables that the nodes expand are taken from this environment.
set -eu
cd "$(dirname "$0")"
program='' pushes='' variables=''

# THE PLAN

fail() {
    echo "start.sh: $*" >&2
    exit 1
}

build() {
    "$engine" build --platform "$2" --tag "$3" "./$1"
    [ "$pushes" = no ] || "$engine" push "$3"
}

# The values pass through a pipe, so they are in no file and on no command line.
secret_of_variables() {
    printf 'apiVersion: v1\nkind: Secret\nmetadata: { name: %s.variables }\ndata:\n' "$program"
    for name in $(echo "$variables" | tr ' ' '\n' | sort -u); do
        value=$(printenv "$name")
        printf '  "%s": "%s"\n' "$name" "$(printf %s "$value" | base64 | tr -d '\n')"
    done
}

engine=${ENGINE:-$(command -v docker || command -v podman)} || fail "there is neither docker nor podman to build the images"
if [ "${1-}" = images ]; then
    build_all
    exit
fi
for name in $variables; do
    printenv "$name" >/dev/null || fail "set the variable $name, which a node needs"
done
build_all
[ -z "$variables" ] || secret_of_variables | kubectl "$@" apply --server-side -f -
[ ! -s kubernetes.secrets.yaml ] || kubectl "$@" apply --server-side -f kubernetes.secrets.yaml
kubectl "$@" apply -f kubernetes.yaml
