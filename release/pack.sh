#!/bin/sh
# Usage: pack.sh BINARY TARGET FOLDER. Puts one platform's archive in FOLDER.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$3"
tar -czf "$3/denywins-$2.tar.gz" -C "$(dirname "$1")" "$(basename "$1")" -C "$root" LICENSE-APACHE LICENSE-MIT README.md
