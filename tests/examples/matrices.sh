#!/bin/bash
# Usage: matrices.sh CONJUGATE_GRADIENTS
# Matrix Market files: what is read from good ones, and a message that names the line and cause for the rest.
set -euo pipefail
here=$(dirname "$0")
. "$here/common.sh"
. "$here/../support/tap.sh"
solver=$(realpath "$1")
cd "$scratch"
banner='%%MatrixMarket matrix coordinate'
real="$banner real symmetric\n"

# good TEXT ROWS ENTRIES SUM
good() {
    printf '%b' "$1" >a.mtx
    "$solver" --matrix a.mtx >said
    grep -xF "$2 rows, and $3 entries that sum to $4" said
}

# bad TEXT MESSAGE
bad() {
    printf '%b' "$1" >a.mtx
    refused 1 "a.mtx$2" "$solver" --matrix a.mtx
}

untidy_files() {
    good "\xef\xbb\xbf%%matrixmarket MATRIX Coordinate Real Symmetric\r\n% a, b; c\r\n\r\n 3\t3  6 \r\n3 3 2.5D+01 % last\r\n\r\n1 2 -1.d0\r\n2 2 +.4E1\r\n3 1 1.0-120\r\n1 1 3\r\n1 1 0.5" \
        3 7 30.5
    good "$banner integer general\n2 2 5\n2 2 7\n1 2 -1\n2 1 -2\n1 1 4\n1 2 -1\n" 2 4 7
    good "$banner pattern symmetric\n4 4 4\n2 1\n3 2\n2 2\n1 2\n" 4 8 4
}

# A ring with chords has rows on every device that read from every other.
long_links() {
    local i n=331 text=
    for ((i = 1; i <= n; i++)); do
        text+="$i $((i % n + 1))\n$i $(((i + 164) % n + 1))\n"
    done
    good "$banner pattern symmetric\n$n $n $((2 * n))\n$text" "$n" "$((5 * n))" "$n"
}

other_kinds() {
    bad '' ' is empty'
    bad '2 2 1\n1 1 1\n' ':1: "2" starts a line that should be like %%MatrixMarket matrix'
    bad '%%MatrixMarket matrix array real general\n1 1\n1\n' ':1: "array" is not the sparse format'
    bad "$banner complex hermitian\n" ':1: "complex" entries are not supported'
    bad "$banner real skew-symmetric\n" ':1: "skew-symmetric" matrices are not supported'
    bad '\x1f\x8b\x08\0' ':1: a zero byte'
    refused 1 'absent: No such file' "$solver" --matrix absent
    refused 2 Usage "$solver" --matrix
}

bad_sizes() {
    bad "$real% note\n" ':2: the file ends before the line of ROWS COLUMNS ENTRIES'
    bad "${real}2 2\n" ':2: "2" starts a line that should be ROWS COLUMNS ENTRIES'
    bad "${real}2 3 1\n1 1 1\n" ':2: "3" columns and 2 rows are not a square matrix'
    bad "${real}0 0 0\n" ':2: "0" is not a number of rows'
    bad "${real}2 2 -1\n" ':2: "-1" is not a number of entries'
    bad "${real}99999999999999999999 2 1\n" ':2: "99999999999999999999" is not a number of rows'
    bad "${real}1000000000 1000000000 1\n1 1 1\n" ':2: "1000000000" rows are far too many for 1 entries'
    bad "${real}1000000000 1000000000 1000000000\n1 1 1\n" ':3: the file ends after 1 of the 1000000000 entries'
    bad "${real}1 1 1\n1 1 1\n1 1 1\n" ':4: "1" starts an entry after the 1 that line 2 gives'
}

bad_entries() {
    bad "${real}2 2 2\n1 1 1\n2 2" ':4: "2" ends a line that should be ROW COLUMN VALUE'
    bad "$banner pattern general\n1 1 1\n1 1 5\n" ':3: "5" ends a line that should be ROW COLUMN'
    bad "${real}2 2 1\n0 1 1\n" ':3: "0" is not a row from 1 to 2'
    bad "${real}2 2 1\n1 3 1\n" ':3: "3" is not a column from 1 to 2'
    local value
    for value in 1,5 nan inf 1e999 1.5e 1-2 0x10 -; do
        bad "${real}1 1 1\n1 1 $value\n" ":3: \"$value\" is not a number"
    done
}

unfit_matrices() {
    bad "$banner real general\n2 2 4\n1 1 4\n1 2 1\n2 1 2\n2 2 4\n" ':4: "1 2" is 1 and its mirror image is 2, so the matrix is not symmetric'
    bad "$banner pattern general\n2 2 1\n2 1\n" ':3: "2 1" has no mirror image'
    bad "${real}2 2 4\n1 1 4\n2 1 1\n1 2 1\n2 2 4\n" ':5: "1 2" mirrors line 4'
    bad "${real}2 2 1\n1 1 4\n" ': row 2 has no diagonal entry, so the matrix is not positive definite'
    bad "${real}2 2 2\n1 1 4\n2 2 -4\n" ':4: "2 2" is -4, so the matrix is not positive definite'
    bad "${real}2 2 3\n1 1 4\n2 1 3\n2 2 1\n" ':4: "2 1" is 3, which outweighs the diagonal'
    printf '%b' "${real}3 3 6\n1 1 1\n2 2 1\n3 3 1\n2 1 -.9\n3 1 -.9\n3 2 -.9\n" >a.mtx
    refused 1 'not positive definite: p' "$solver" --matrix a.mtx
}

check 'files as other programs and people write them' untidy_files
check 'a graph with long links' long_links
check 'other kinds of file are refused with the cause' other_kinds
check 'bad sizes and truncated files are refused by line' bad_sizes
check 'bad entries are refused by line and value' bad_entries
check 'matrices that are not symmetric or not positive definite are refused' unfit_matrices
plan
