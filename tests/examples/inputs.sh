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

# good_edges TEXT OUTPUT [SOURCE]
good_edges() {
    printf '%b' "$1" >edges
    gives "$2" "$shortest_paths" --edges edges "${@:3}"
}

sized_edges() {
    good_edges '4 2\n0 1 5\n1 2 0.5\n' '0 0,1 5,2 5.5,3 inf'
    good_edges '4 3\r\n1 2\r\n2 4\r\n4 1\r\n' '1 0,2 1,3 inf,4 2' 2>message
    grep -F 'edges:1: taking "4 3" for the numbers' message
    good_edges 'from to\n4 3\n1 2\n2 4\n4 1\n' '1 1,2 2,3 1,4 0'
    good_edges '3\n1 3 2\n' '1 0,2 inf,3 2'
    good_edges '2\n10 30\n30 20\n' '10 0,20 2,30 1'
    good_edges '3\n2\n0 1\n1 2\n' '0 0,1 1,2 2'
    good_edges '3 3 2\n1 2 7\n2 3 1\n' '1 0,2 7,3 8'
    good_edges '3 4\n1 2\n2 3\n' '1 0,2 1,3 2,4 3' 1 2>message
    grep -F 'edges:1: taking "3 4" for an edge' message
}

named_formats() {
    local banner='%%MatrixMarket matrix coordinate'
    good_edges "$banner real general\n% note\n4 4 2\n1 2 1.5e0\n2\t3 2\n" '1 0,2 1.5,3 3.5,4 inf'
    good_edges "\xef\xbb\xbf$banner Pattern Symmetric\r\n3 3 2\r\n2 1\r\n3 2\r\n" '1 0,2 1,3 2' 1
    good_edges 'c roads, in km; a sample\nc\np sp 3 2\nc arcs\na 1 2 7\na 3 2 1\n' '1 0,2 7,3 inf'
    good_edges 'p edge 3 2\ne 1 2\ne 3 2\n' '1 0,2 1,3 2'
    good_edges '# Directed graph: a.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n2\t1\n' '0 0,1 1,2 inf'
    good_edges '# Undirected graph: a.txt\n0\t1\n2\t1\n' '0 0,1 1,2 2'
    good_edges '% sym unweighted\n% 2 3 3\n1 2\n3 2\n' '1 0,2 1,3 2'
    good_edges 'sep=;\n1.0;1.20e+01;2.5e-1\n' '1 0,12 0.25'
    good_edges ',Source,Target,Type,Label,Weight\n0,1,2,Directed,"a, b; c",2\n1,3,2,Undirected,,4\n' '1 0,2 2,3 6'
}

refused_formats() {
    local banner='%%MatrixMarket matrix'
    bad_edges '4 4\n2 3\n1 3\n1 2 4\n3\n' 'Rewrite a METIS file'
    bad_edges '4 4\n2 4\n1 3\n2 4\n1 3\n' 'edges:1: "4 4" may start a METIS file'
    bad_edges '4 6\n2 3 4\n1 3 4\n1 2 4\n1 2 3\n' 'Rewrite a METIS file'
    bad_edges '3 5\n1 2 1\n2 3 1\n' 'edges:1: "3 5" gives 5 edges, but 2 follow'
    bad_edges '3 5\n1 2\n2 3\n' 'edges:1: "3 5" may be an edge, or may count'
    bad_edges '90 2\n1 2\n2 3\n' 'edges:1: "90 2" may be an edge, or may count'
    bad_edges '3 2 1\n1 2 1\n2 3 1\n' 'edges:1: "3 2 1" may be an edge, or may count'
    bad_edges '5\n1 9\n' 'edges:1: "5" stands alone'
    bad_edges "$banner array real general\n1 1\n1\n" 'edges:1: "array" does not describe a graph'
    bad_edges "$banner coordinate real skew-symmetric\n" 'edges:1: "skew-symmetric" does not describe'
    bad_edges "$banner coordinate real general\n2 3 1\n1 2 1\n" 'edges:2: "2 3 1" is not a square matrix'
    bad_edges "$banner coordinate real general\n2 2 2\n1 2 1\n" 'edges:2: "2 2 2" gives 2 edges, but 1 follow'
    bad_edges "$banner coordinate real general\n2 2 1\n0 1 1\n" 'edges:3: "0" is not one of the vertices 1 to 2'
    bad_edges "$banner coordinate real general\n2 2 1\n1 2\n" 'edges:3: "2" ends the line'
    bad_edges 'p sp 2 1\ra 1 3 1\r' 'edges:2: "3" is not one of the vertices'
    bad_edges 'p max 2 1\n' 'edges:1: "max" is in a line that should be p sp'
    bad_edges 'p sp 99999999999 1\na 1 2 1\n' 'edges:1: "99999999999 1" gives more than'
    bad_edges '% bip unweighted\n1 1\n' 'edges:1: "% bip unweighted" numbers two sets'
    bad_edges 'from,to,weight,note\n1,2,0,5,far\n' 'edges:2: "far" is past the header'
}

refused_edges() {
    bad_edges '1 2 3\n2 3 -4\n' 'edges:2: "-4" is not a weight'
    bad_edges '1 2 nan\n' 'edges:1: "nan" is not a weight'
    bad_edges '1,2,#N/A\n' 'edges:1: "#N/A" is not a weight'
    bad_edges '1,2\n#REF!,3\n' 'edges:2: "#REF!" is not a vertex'
    bad_edges '1 2.5\n' 'edges:1: "2.5" is not a vertex'
    bad_edges '1;2.000\n' 'edges:1: "2.000" is not a vertex'
    bad_edges '1,1.2E+11\n' 'edges:1: "1.2E+11" is not a vertex'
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
    head -c 4096 /dev/zero >data
    gives '00 1536' "$histogram" data '1.5 KB'
    refused 2 'with a point' "$histogram" data 1,5K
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
check 'edge lists that start with their sizes' sized_edges
check 'Matrix Market, DIMACS, SNAP, KONECT and Gephi files' named_formats
check 'other formats and ambiguous files are refused with the cause' refused_formats
check 'bad edge lists are refused by line and value' refused_edges
check 'histograms of known files' histograms
check 'missing, empty and short files are refused, and no file is overwritten' refused_files
plan
