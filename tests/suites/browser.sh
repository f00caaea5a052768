# The web page and the OpenAPI document, in Chromium against a server on loopback.
needs npm chromium
CHROMIUM=$(command -v chromium)
export CHROMIUM
use_node
cd tools/server
# The types that the page is checked against must be those of the files that it loads.
cmp page/vendor/chart.umd.min.js node_modules/chart.js/dist/chart.umd.min.js
cmp {page/vendor,node_modules/chartjs-chart-sankey/dist}/chartjs-chart-sankey.min.js
npm test --silent
