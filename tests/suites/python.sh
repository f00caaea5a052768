# The Python package, and that its stub describes the native module.
use_python
pytest --quiet tools/python/tests
python -m mypy.stubtest --concise --mypy-config-file pyproject.toml stepdex._native
