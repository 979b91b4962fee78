#!/usr/bin/env bash
# Puts CodeMirror, jsdiff and Chart.js where the console embeds them. Takes the root below which Debian's libjs-codemirror,
# node-diff and libjs-chart.js lie.
set -euo pipefail

to=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/pkg/console/internal/page/static/editor
mkdir -p "$to"
cd "${1:?usage: hack/stage-editor.sh ROOT}/usr/share/javascript/codemirror"

scripts=(lib/codemirror.js addon/edit/{matchbrackets,closebrackets}.js addon/comment/comment.js)
# PHP's mode builds on the five before it.
for mode in xml javascript css htmlmixed clike php python go ruby; do
	scripts+=("mode/$mode/$mode.js")
done
cat "${scripts[@]}" >"$to/codemirror.js"
cat lib/codemirror.css >"$to/codemirror.css"
cat "$1/usr/share/nodejs/diff/dist/diff.js" >"$to/diff.js"
cat "$1/usr/share/javascript/chart.js/chart.min.js" >"$to/chart.js"
cat "$1"/usr/share/doc/{libjs-codemirror,node-diff,libjs-chart.js}/copyright >"$to/copyright.txt"
