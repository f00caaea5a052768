"""The spec's "Columns", which segments and tables share."""

import re
from decimal import Decimal
from itertools import accumulate

from .encodings import Cursor, is_ascending, require

ROLES = ["event", "property", "sequence", "batch", "device", "anonymous", "position"]
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


def value_order(text):
    """Key order, but with equal numbers tying. Code points sort as their UTF-8 does."""
    return (0, Decimal(text)) if NUMBER.fullmatch(text) else (1, text)


def read_columns(file, users=None):
    """Gives `{(role, name): {row: text}}`. `users` is each row's user number, in a segment."""
    columns = [_read_column(file, column, users) for column in range(file.column_count())]
    require(is_ascending([label for label, _ in columns]), "columns are by role and name")
    return {(ROLES[role], name): values for (role, name), values in columns}


def _read_column(file, column, users):
    header = file.section("column header", column)
    count, numbers, role = header.fields("IIB")
    name = header.rest().decode()
    require(role == 1 or not name, "only a property has a name")
    file.forms.add(f"role: {ROLES[role]}")

    keys = [key.decode() for key in file.decode("keys", Cursor.dictionary, column=column)]
    require(keys and all(keys), "a column has values, and none is empty")
    require(is_ascending([(value_order(key), key) for key in keys]), "keys are in key order")
    require(numbers == sum(bool(NUMBER.fullmatch(key)) for key in keys), "numbers are counted")
    file.forms.add("keys: " + {0: "text", len(keys): "numbers"}.get(numbers, "numbers and text"))

    key_of = _read_values(file, column, len(keys), users)
    require(len(key_of) == count, "the header counts the rows with a value")
    rows_of = [[] for _ in keys]
    for row, key in key_of.items():
        rows_of[key].append(row)
    require(all(rows_of), "some row has each key")
    _check_postings(file, column, rows_of, users)
    return (role, name), {row: keys[key] for row, key in key_of.items()}


def _read_values(file, column, keys, users):
    """From a row to its key."""
    is_sparse, has_runs = file.section("present", column), file.section("run starts", column)
    require(is_sparse or users, "a table's columns say which rows are present")
    file.forms.add(f"values: {'some' if is_sparse else 'all'} rows{', in runs' * bool(has_runs)}")
    rows = file.decode("present", Cursor.bitmap, column=column) if is_sparse else range(len(users))
    anchors = file.decode("run starts", Cursor.bitmap, column=column) if has_runs else rows
    width = (keys - 1).bit_length()
    values = file.decode("values", Cursor.packed, len(anchors), width, column=column)
    if width == 0:
        file.forms.add("values: no bits")
    anchored, key_of, key, changes = dict(zip(anchors, values, strict=True)), {}, None, []
    for row in rows:
        if anchored.get(row, key) != key:
            key = anchored[row]
            changes.append(row)
        key_of[row] = key
    require(not has_runs or anchors == changes, "a run starts wherever the key changes")
    return key_of


def _check_postings(file, column, rows_of, users):
    """From a key to its rows, which must be those that the values gave."""
    ends = len(rows_of) + 1
    with file.section("key offsets", column) as offsets:
        before = list(accumulate(map(len, rows_of), initial=0))
        require(offsets.rising(ends) == before, "key offsets count the rows of earlier keys")
        if not offsets:
            file.forms.add("postings: none")
            return
        names = "row bitmaps", "row lists", "user bitmaps"
        postings = [file.section(name, column).pieces(offsets.rising(ends)) for name in names]
    for rows, bitmap, row_list, user_bitmap in zip(rows_of, *postings, strict=True):
        require(bool(bitmap) != bool(row_list), "a key has a row bitmap or a row list")
        require(not user_bitmap or (bitmap and users), "a user bitmap goes with a row bitmap")
        form = "list" if row_list else "bitmap and users" if user_bitmap else "bitmap"
        file.forms.add(f"postings: {form}")
        with bitmap, user_bitmap:
            require(rows == (bitmap.bitmap() if bitmap else row_list.row_list()), "postings agree")
            if user_bitmap:
                require(user_bitmap.bitmap() == sorted({users[r] for r in rows}), "users agree")
