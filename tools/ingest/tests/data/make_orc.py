"""Writes events.orc, because the Rust ORC writer has no maps. Needs pyarrow."""

from datetime import datetime
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import orc

times = ["2024-01-01T10:00:00.123456", "2024-01-01T10:05:00"]
table = pa.table(
    {
        "user_id": [1, 2],
        "ts": [datetime.fromisoformat(time) for time in times],
        "event": ["view", None],
        "props": pa.array([[("page", "home"), ("ref", "ad")], None], pa.map_(pa.utf8(), pa.utf8())),
    }
)
orc.write_table(table, Path(__file__).with_name("events.orc"), compression="zstd")
