"""A second reader of the format, written from format-spec.md and sharing nothing with the library.

It is slow and strict: it decodes everything, and checks each rule of the spec as it goes.
"""

from .container import File
from .encodings import Invalid
from .index import Contents, read

__all__ = ["Contents", "File", "Invalid", "read"]
