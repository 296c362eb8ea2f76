#!/bin/sh
# usage: demo.sh SIO FOLDER. Plans the step counter, then runs its two nodes on a recording made in FOLDER.
set -eu
sio=$1 folder=$2 here=$(dirname "$0")

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

mkdir -p "$folder"
awk -f "$here/walk.awk" >"$folder/walk.csv"

printf '\n== 1. As written, the program fits nowhere.\n'
show "$sio" plan "$here/steps.sio" --no-rewrite || [ $? = 3 ]

printf '\n== 2. Rewritten, it does.\n'
show "$sio" plan "$here/steps.sio"

printf '\n== 3. The watch and the phone run as two processes. Steps in each 10 s of walking, then running:\n'
show "$sio" run "$here/steps.sio" --in "$folder/walk.csv"
