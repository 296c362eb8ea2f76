#!/bin/sh
# Builds each tests/fuzz/NAME.c with clang's libFuzzer, ASan and UBSan, and runs it.
#
#   tests/fuzz/run.sh [SECONDS [NAME ...]]
#
# NAME.dict, if there is one, is the target's dictionary. NAME.seeds, if there is one, is a script that fills the folder
# given to it with first inputs. The corpus, and any input that fails, stay in build-fuzz/NAME/.
set -eu
cd "$(dirname "$0")/../.."
seconds=${1:-60}
[ $# -eq 0 ] || shift
# shellcheck disable=SC2046 # One word for each target.
[ $# -gt 0 ] || set -- $(basename -s .c tests/fuzz/*.c)

cmake -S . -B build-fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS="-O1 -w -DSIO_VERIFY -fsanitize=fuzzer-no-link" \
  -DCMAKE_BUILD_TYPE=Debug -DSIO_SANITIZE=ON -DBUILD_TESTING=OFF >/dev/null
cmake --build build-fuzz --parallel 2 --target sio_compiler >/dev/null

# The compiler expects a large stack, and under ASan a new one for each input would take longer than the input does.
# shellcheck disable=SC3045 # Every shell in use has it.
ulimit -s 1048576

for name in "$@"; do
  folder=build-fuzz/$name
  mkdir -p "$folder/corpus"
  # shellcheck disable=SC2046 # One word for each flag.
  clang -std=c11 -D_GNU_SOURCE -O1 -g -Wall -Wextra -Werror -I. -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all "tests/fuzz/$name.c" build-fuzz/libsio_compiler.a build-fuzz/libsio_runtime.a \
    $(pkg-config --libs yaml-0.1 jansson) -lm -o "$folder/fuzz"
  [ ! -f "tests/fuzz/$name.seeds" ] || sh "tests/fuzz/$name.seeds" "$folder/corpus"
  dictionary=
  [ ! -f "tests/fuzz/$name.dict" ] || dictionary=-dict=tests/fuzz/$name.dict
  "$folder/fuzz" "$folder/corpus" ${dictionary:+"$dictionary"} -max_total_time="$seconds" -max_len=4096 -timeout=120 -rss_limit_mb=4096 \
    -artifact_prefix="$folder/" -print_final_stats=1 -verbosity=0
done
