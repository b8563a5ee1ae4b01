#!/bin/sh
# Usage: build.sh TARGET [RUSTC_OPTION]... Builds target/TARGET/dist/denywins as a release has it.
set -eu
cd "$(dirname "$0")/.."
target=${1:?name a target, such as x86_64-unknown-linux-gnu}
shift

case $target in
x86_64-unknown-linux-gnu)
  # Each place that can panic holds a pointer, which is relocated at every start. Without line numbers, one serves
  # a whole file. That option is unstable, so try it whenever the workflow gets another compiler.
  export RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Ctarget-feature=+crt-static -Zlocation-detail=file'
  ;;
*-windows-msvc)
  # Otherwise it needs the Visual C++ runtime, which Windows does not come with.
  export RUSTFLAGS=-Ctarget-feature=+crt-static
  ;;
esac
exec cargo rustc --locked --profile dist --package denywins --bin denywins --target "$target" -- "$@"
