#!/usr/bin/env bash
# Builds, checks and times the CUDA back end on a machine that has a GPU, and perhaps no network.
set -euo pipefail

usage="usage: benchmarks/gpu.sh [STEP...]
  fetch     where there is a network: put what the build needs in build/gpu-kit, to be copied along
  build     build the library, its Python package and its tests in build/gpu
  check     run the conformance tests on the GPU
  sanitize  run the kernels' tests under each tool of compute-sanitizer
  time      time sweeps and solves beside CuPy and the CPU
Without a step it runs all but fetch. The GPU's machine needs nvcc, compute-sanitizer, GCC 12 or later,
CMake, Ninja, and Python with NumPy, SciPy, PyArrow, rich, pytest, Hypothesis and CuPy.
DEVICE (cuda) and SCALE (10) change what is used and how large the timed models are."

cd "$(dirname "$0")/.."
kit=$PWD/build/gpu-kit
build=$PWD/build/gpu
device=${DEVICE:-cuda}
export PYTHONPATH=$build/site PYTHONUNBUFFERED=1 CMAKE_GENERATOR=Ninja BELLMANITE_TEST_DEVICE=$device
device_tests=("$build/cmake/tests/cpp/device_test" '--gtest_filter=Device.*')

fetch() {
  mkdir -p "$kit"
  python3 -m pip download --no-deps --only-binary :all: --dest "$kit" \
    'nanobind>=3.0,<4' 'cmeel-eigen>=3.4' 'cmeel-fmt>=10'
  # Debian's and Ubuntu's libgtest-dev put the sources there.
  tar -czf "$kit/googletest.tar.gz" -C /usr/src googletest
}

build() {
  [[ -d $kit ]] || { echo "$kit is missing; run the step fetch where there is a network" >&2; exit 2; }
  python3 -m pip install --quiet --no-index --no-deps --upgrade --target "$build/site" "$kit"/*.whl
  tar -xzf "$kit/googletest.tar.gz" -C "$build"
  cmake -S "$build/googletest" -B "$build/googletest/build" -DCMAKE_INSTALL_PREFIX="$build/prefix"
  cmake --build "$build/googletest/build" --target install

  cmake -S . -B "$build/cmake" -DBELLMANITE_BUILD_PYTHON=ON -DBELLMANITE_BUILD_TESTS=ON \
    -DPython_EXECUTABLE="$(command -v python3)" -DCMAKE_PREFIX_PATH="$build/prefix" \
    -DCMAKE_CUDA_FLAGS=-lineinfo
  cmake --build "$build/cmake" --target _core device_test
  cp -r python/bellmanite "$build/site"
  cmake --install "$build/cmake" --component python --prefix "$build/site"
}

check() {
  "${device_tests[@]}"
  python3 -m pytest --quiet --device "$device" \
    tests/python/test_{traps,bounds,textbook,undiscounted,undiscounted_bounds,gpu}.py
}

sanitize() {
  for tool in "memcheck --leak-check full" racecheck initcheck synccheck; do
    # The tests provoke failed calls, which the library reports itself.
    compute-sanitizer --tool $tool --report-api-errors no --error-exitcode 1 "${device_tests[@]}"
  done
}

measure() { python3 -m benchmarks.suites.gpu --device "$device" --scale "${SCALE:-10}"; }

(($#)) || set -- build check sanitize time
for step; do
  echo "== $step (after $SECONDS s)"
  case $step in
    fetch | build | check | sanitize) $step ;;
    time) measure ;;
    *) echo "$usage" >&2; exit 2 ;;
  esac
done
