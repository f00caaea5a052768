# stepdex.spark on two executor processes, with a Hive metastore and SeaweedFS, all on loopback.
needs java weed
use_python spark
# It writes a log, and the reference's answers.
cargo test --quiet --locked --workspace --test queries portable
PORTABLE_CASE=$TARGET/tmp/portable-case.json pytest --quiet tests/spark
