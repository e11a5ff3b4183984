#!/bin/bash
# Usage: inputs.sh HISTOGRAM OUT_OF_CORE SHORTEST_PATHS
# The examples that take users' files: known answers, and a message that names the cause of each refusal.
set -euo pipefail
here=$(dirname "$0")
. "$here/common.sh"
. "$here/../support/tap.sh"
histogram=$(realpath "$1") out_of_core=$(realpath "$2") shortest_paths=$(realpath "$3")
cd "$scratch"

# gives OUTPUT COMMAND...: lines are joined by commas.
gives() {
    local output
    output=$("${@:2}")
    [[ ${output//$'\n'/,} == "$1" ]]
}

# refused STATUS MESSAGE COMMAND...
refused() {
    local status=0
    "${@:3}" 2>message || status=$?
    cat message
    ((status == $1))
    grep -qF -- "$2" message
}

# bad_edges TEXT MESSAGE
bad_edges() {
    printf '%b' "$1" >edges
    refused 1 "$2" "$shortest_paths" --edges edges
}

plain_edges() {
    printf '# roads\n7 3\n\n  3   9000000000000 # far\n5\t7\n7 3' >edges
    gives '3 1,5 inf,7 0,9000000000000 2' "$shortest_paths" --edges edges
}

spreadsheet_edges() {
    printf '\xef\xbb\xbf"Cost";"To";"From";Note\r\n4; 2;1;by sea\r\n0.5;3;1;\r\n;;;\r\n1.25e0;2;"3";\r\n9,1,0\r\n' >edges
    gives '0 inf,1 0,2 1.75,3 0.5' "$shortest_paths" --edges edges 1
}

refused_edges() {
    bad_edges '1 2 3\n2 3 -4\n' 'edges:2: "-4" is not a weight'
    bad_edges '1 2 nan\n' 'edges:1: "nan" is not a weight'
    bad_edges '1,2,#N/A\n' 'edges:1: "#N/A" is not a weight'
    bad_edges '1;2;0,5\n' 'edges:1: "0,5" is not a weight'
    bad_edges '1,2,0,5\n' 'edges:1: "5" is a fourth field'
    bad_edges '1,,3\n' 'edges:1: "3" follows an empty field'
    bad_edges '1 2 3\n\n2 3\n' 'edges:3: "3" ends the line'
    bad_edges '1 2\n2 3 4\n' 'edges:2: "4" is a third field'
    bad_edges '1 2\n3\n' 'edges:2: "3" stands alone'
    bad_edges '1 -2\n' 'edges:1: "-2" is not a vertex'
    bad_edges '1 99999999999999999999\n' 'edges:1: "99999999999999999999" is not a vertex'
    bad_edges 'from,to,year\n1,2,1999\n' 'edges:1: "year" does not fit the header'
    bad_edges '1\0 \0' 'edges:1: a zero byte'
    bad_edges '# nothing\n' 'edges has no edges'
    echo '1 2' >edges
    refused 1 'edges has no vertex 3' "$shortest_paths" --edges edges 3
    refused 1 'absent: No such file' "$shortest_paths" --edges absent
    refused 2 '"12x" is not a whole number' "$shortest_paths" 12x
}

histograms() {
    printf 'abab\0\xff' >data
    gives '00 1,61 2,62 2,ff 1' "$histogram" data
    gives '6162 2,6261 1' "$histogram" --pairs data 4
    gives '' "$histogram" --pairs data 1
}

refused_files() {
    echo kept >data
    : >empty
    refused 1 absent "$histogram" absent
    refused 1 empty "$histogram" empty
    refused 1 data "$histogram" data 6
    refused 1 'data exists' "$out_of_core" data data
    [[ $(<data) == kept ]]
}

check 'an edge list with comments and far-apart vertices' plain_edges
check 'an edge list from a spreadsheet' spreadsheet_edges
check 'bad edge lists are refused by line and value' refused_edges
check 'histograms of known files' histograms
check 'missing, empty and short files are refused, and no file is overwritten' refused_files
plan
