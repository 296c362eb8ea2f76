#!/bin/sh
# usage: lint.sh JOBS, from the repository's root, once build/ is configured.
set -eu
git ls-files '*.c' '*.h' | xargs clang-format --dry-run --Werror
git ls-files '*.py' | xargs flake8 --max-line-length 120
git ls-files '*.sh' .ci/run | xargs shellcheck
python3 -B tests/check_includes.py
# A node's C file may hold any of the runtime's modules together, so no two may define one name.
git ls-files 'runtime/*.c' | sed 's/.*/#include "&"/' | cc -std=c11 -D_GNU_SOURCE -I. -Werror -fsyntax-only -xc -
build/sio fmt --check stdlib examples compiler/driver/starter
# The analyser's usual budget of paths for each function would take most of CI's time.
git ls-files '*.c' | xargs -n 1 -P "$1" clang-tidy --quiet -p build --extra-arg=-fno-caret-diagnostics \
    --extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg=max-nodes=10000
echo "lint: clean"
