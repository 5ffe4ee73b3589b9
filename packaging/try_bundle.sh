#!/usr/bin/env bash
# Use a built bundle's command as a user would, in the current folder: try_bundle.sh PROGRAM
set -euo pipefail
program=$1
step() { printf '\n==> %s\n' "$*"; }
nodeloom() { command "$program" "$@"; }

echo source,target >edges.csv
echo user,item >bought.csv
echo user,item,tag >tagged.csv
for node in $(seq 0 299); do
    for hop in 3 6 9 30; do echo "n$node,n$(((node + hop) % 300))"; done >>edges.csv
    for hop in 0 3 6; do echo "$node,$(((node + hop) % 60))"; done >>bought.csv
    for hop in 0 3 6; do echo "$node,$(((node + hop) % 60)),$(((node + 2 * hop) % 21))"; done >>tagged.csv
done

step "Read, and train with numba"
nodeloom --version
nodeloom info edges.csv
nodeloom train edges.csv --out line.nodeloom --out line.csv
test "$(wc -l <line.csv)" -eq 301

step "Train again, in another folder: every kernel must come from the cache"
mkdir again
(cd again && NUMBA_DEBUG_CACHE=1 nodeloom train ../edges.csv --out line.csv >../cache.txt)
grep -c "data loaded" cache.txt
if grep "data saved" cache.txt; then exit 1; fi

step "Train with torch"
nodeloom train bought.csv --as typed --model pme --dim 16 --out pme.nodeloom
nodeloom predict pme.nodeloom user:0 --top 3
nodeloom train tagged.csv --as hyper --model dhne --dim 16 --out dhne.nodeloom --out dhne.csv
test "$(wc -l <dhne.csv)" -eq 382

step "Export, with a map by UMAP"
nodeloom export line.nodeloom --out out.parquet --out out.xlsx --out out.npz --out out.gexf
test "$(grep -c viz:position out.gexf)" -eq 300
NUMBA_DEBUG_CACHE=1 nodeloom export line.nodeloom --out again/out.gexf >cache.txt
grep -c "data loaded.*umap" cache.txt
if grep "data saved" cache.txt; then exit 1; fi

step "Read the formats whose libraries load late"
nodeloom info out.gexf --json | grep '"edges": 1200'
for file in out.parquet out.xlsx; do nodeloom info edges.csv --labels $file >/dev/null; done
echo '<urn:a> <urn:knows> <urn:b> .' >facts.nt
nodeloom info facts.nt --json | grep '"edges": 1'
echo '{"incidences": [{"edge": 1, "node": 2}]}' >sets.json
nodeloom info sets.json --json | grep '"kind": "hyper"'

step "Draw a picture, and check the installation"
nodeloom map line.nodeloom --out map.png --out map.svg
nodeloom doctor
