# A second reader, written from format-spec.md, against frozen indexes and fresh ones.
needs python3
use_environment test
pytest --quiet -o filterwarnings= tests/format
