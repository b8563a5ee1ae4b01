#!/bin/sh
# Usage: pack.sh BINARY TARGET FOLDER. Puts one platform's archive in FOLDER.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
# Strangers' code runs in this process, so it must not lie at a fixed address. Such an ELF file has type 2.
if [ "$(od -An -tx1 -N17 "$1" | tr -d ' \n' | sed 's/^7f454c46.\{24\}/elf/')" = elf02 ]; then
  echo "error: $1 is not position-independent" >&2
  exit 2
fi
mkdir -p "$3"
tar -czf "$3/denywins-$2.tar.gz" -C "$(dirname "$1")" "$(basename "$1")" -C "$root" LICENSE-APACHE LICENSE-MIT README.md
