# The DuckDB extension.
needs python3
use_environment test
tools/duckdb/package "$BUILT" >/dev/null
pytest --quiet -o filterwarnings= tools/duckdb/tests
