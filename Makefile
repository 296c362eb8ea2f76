# A thin front for CMake. Each target first installs the Debian packages that it needs, or lists them elsewhere.
JOBS ?= $(shell nproc 2>/dev/null || echo 2)
NEED = sh cmake/packages.sh
# A newer compiler's new warning must not stop `make`, so only the targets that test make warnings errors.
WERROR ?= ON
CONFIGURE = cmake -S . --log-level=WARNING
MAKEFLAGS += --no-print-directory

.PHONY: all install deb demo test test-slow test-heavy test-sanitized lint format bench fuzz clean

all:
	@$(NEED) build
	@$(CONFIGURE) -B build $(if $(wildcard build/CMakeCache.txt),,-DBUILD_TESTING=OFF)
	@cmake --build build --target sio -j $(JOBS)

install: all
	@cmake --install build $(if $(PREFIX),--prefix "$(PREFIX)")

deb: all
	@$(NEED) package
	@cd build && cpack

demo: all
	@sh examples/wearable/demo.sh build/sio build/demo

test:
	@$(NEED) build test
	@$(CONFIGURE) -B build -DSIO_WERROR=$(WERROR) -DBUILD_TESTING=ON
	@cmake --build build -j $(JOBS)
	@cd build && ctest --output-on-failure -j $(JOBS) -LE slow

# ARM under qemu, installing, brokers, databases, and other versions of the libraries. Many of these mostly wait.
test-slow:
	@$(NEED) build test servers arm package
	@$(CONFIGURE) -B build -DSIO_WERROR=$(WERROR) -DBUILD_TESTING=ON
	@cmake --build build --target sio -j $(JOBS)
	@cd build && ctest --output-on-failure -j $$(($(JOBS) + 1)) -L slow

# What needs containers, editors or much time. Each says what it lacks.
test-heavy: all
	@tests/run_system.py $(basename $(notdir $(wildcard tests/system/*/heavy_$(or $(ONLY),*).py)))

# The compiler itself under ASan and UBSan. The nodes that tests build have them in any case.
test-sanitized:
	@$(NEED) build test
	@$(CONFIGURE) -B build-sanitized -DSIO_WERROR=$(WERROR) -DSIO_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug \
	  -DCMAKE_C_FLAGS_DEBUG="-Og -g1 -Wno-maybe-uninitialized"
	@cmake --build build-sanitized -j $(JOBS)
	@cd build-sanitized && ctest --output-on-failure -j $(JOBS) -L compiler

lint:
	@$(NEED) build test lint
	@$(CONFIGURE) -B build -DSIO_WERROR=$(WERROR) -DBUILD_TESTING=ON
	@cmake --build build --target sio -j $(JOBS)
	@sh tests/lint.sh $(JOBS)

format: all
	@$(NEED) lint
	@build/sio fmt stdlib examples compiler/driver/starter
	@git ls-files '*.c' '*.h' | xargs clang-format -i

bench: all
	@$(NEED) bench arm
	@python3 -B tests/bench/run.py build/sio $(ONLY)

fuzz:
	@$(NEED) build fuzz
	@sh tests/fuzz/run.sh $(SECONDS)

clean:
	rm -rf build build-*
