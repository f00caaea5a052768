# Indexes and input in S3, against SeaweedFS on loopback.
needs weed
use_python
pytest --quiet tools/store/tests
