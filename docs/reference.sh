#!/bin/bash
# Usage: reference.sh DOXYGEN DOXYFILE HEADER OUTPUT VERSION
# Makes OUTPUT/html and OUTPUT/man3 from the header.
set -euo pipefail

rm -rf "$4/html" "$4/man3"
HEADER=$3 OUTPUT=$4 VERSION=$5 "$1" "$2"
# Doxygen also makes a page for each member of a struct, and names such as size.3 are not ours to install.
find "$4/man3" -type f ! -name 'svmx[._]*' -delete
echo '.so man3/svmx.h.3' >"$4/man3/svmx.3"
