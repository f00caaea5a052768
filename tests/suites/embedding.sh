# The Rust examples, and that the command and every binding give the same answers.
needs cc
use_python
tools/duckdb/package "$BUILT" >/dev/null
pytest --quiet tests/embedding
