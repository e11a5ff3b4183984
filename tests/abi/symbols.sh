#!/bin/bash
# Usage: symbols.sh SHARED STATIC
# The shared library exports the header's calls and nothing else, each at the version in symbols.txt.
set -euo pipefail
here=$(dirname "$0")
export LC_ALL=C

exported=$(nm -D --defined-only "$1" | awk '$2 != "A" { print $3 }' | sort)
diff -u "$here/symbols.txt" - <<<"$exported"
${CC:-cc} -E -P "$here/../../include/svmx.h" | grep -o '\bsvmx_[a-z0-9_]*(' | tr -d '(' | sort -u |
    diff -u - <(cut -d@ -f1 <<<"$exported" | sort)
readelf -d "$1" | grep -F 'Library soname: [libsvmx.so.0]'

# No version script hides the static library's names. Those that start with __ are a sanitizer's.
if nm -g --defined-only "$2" | awk 'NF == 3 { print $3 }' | grep -Ev '^(svmx_|__)'; then
    echo 'The static library defines the names above, which lack the prefix svmx_.'
    exit 1
fi
