#!/bin/sh
# usage: lint.sh JOBS, from the repository's root, once build/ is configured.
set -eu
git ls-files '*.c' '*.h' '*.cpp' | xargs clang-format --dry-run --Werror
git ls-files '*.py' | xargs flake8 --max-line-length 120
git ls-files '*.sh' .ci/run | xargs shellcheck
python3 -B tests/check_includes.py
# A node's C file may hold any of the runtime's modules together, so no two may define one name.
git ls-files 'runtime/*.c' | sed 's/.*/#include "&"/' | cc -std=c11 -D_GNU_SOURCE -I. -Werror -fsyntax-only -xc -
build/sio fmt --check stdlib examples compiler/driver/starter
# The hosts of libraries need the headers that sio writes, and some are for a Cortex-M.
headers=build/lint
build/sio build examples/embedding/freezers.sio --library -o $headers/freezers 2>/dev/null
build/sio build examples/wearable/steps.sio --catalog /dev/null --library -o $headers/steps 2>/dev/null
build/sio build examples/wearable/steps.sio --catalog examples/wearable/microbit.yaml -o $headers/watch 2>/dev/null
clang-tidy --quiet examples/embedding/host.c -- -I$headers/freezers
clang-tidy --quiet examples/embedding/host.cpp -- -I$headers/freezers -std=c++17
clang-tidy --quiet examples/wearable/microbit.c tests/bench/*/*_on_board.c -- -I$headers/steps -I$headers/watch \
    -DSAMPLES=1 --target=thumbv6m-none-eabi -isystem /usr/lib/picolibc/arm-none-eabi/include
# The analyser's usual budget of paths for each function would take most of CI's time.
git ls-files '*.c' ':!examples/embedding' ':!*/microbit.c' ':!*_on_board.c' |
    xargs -n 1 -P "$1" clang-tidy --quiet -p build --extra-arg=-fno-caret-diagnostics \
        --extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg=max-nodes=10000
echo "lint: clean"
