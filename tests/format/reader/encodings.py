"""The spec's "Encodings"."""

import struct
from itertools import accumulate, pairwise


class Invalid(Exception):
    """The bytes break a rule of the spec."""


def require(holds, rule):
    if not holds:
        raise Invalid(rule)


def is_ascending(items):
    return all(a < b for a, b in pairwise(items))


def groups_of(size, count):
    return -(-count // size)


def set_bits(data):
    return [8 * at + bit for at, byte in enumerate(data) for bit in range(8) if byte >> bit & 1]


class Cursor:
    """Reads bytes in order. `forms` collects the names of the encodings that it meets."""

    def __init__(self, data, forms):
        self.data, self.forms, self.at = data, forms, 0

    def __bool__(self):
        return self.at < len(self.data)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        require(error or not self, "nothing follows a section's last field")

    def take(self, count):
        require(0 <= count <= len(self.data) - self.at, "a field lies within its section")
        self.at += count
        return self.data[self.at - count : self.at]

    def rest(self):
        return self.take(len(self.data) - self.at)

    def pieces(self, offsets):
        """Cuts all of the bytes at these offsets."""
        require((offsets[0], offsets[-1]) == (0, len(self.data)), "offsets span their section")
        return [Cursor(self.take(end - start), self.forms) for start, end in pairwise(offsets)]

    def fields(self, layout):
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def uint(self, size):
        return int.from_bytes(self.take(size), "little")

    def varint(self):
        number = shift = 0
        while (byte := self.uint(1)) & 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return number | byte << shift

    def varints(self):
        numbers = []
        while self:
            numbers.append(self.varint())
        return numbers

    def row_list(self):
        return list(accumulate(self.varints(), lambda row, gap: row + gap + 1))

    def packed(self, count, width):
        require(width <= 56, "a packed number has at most 56 bits")
        data = self.take(groups_of(8, count * width))

        def bits_from(bit):
            return int.from_bytes(data[bit // 8 : bit // 8 + 8], "little") >> bit % 8

        require(bits_from(count * width) == 0, "zeros fill the last byte")
        return [bits_from(i * width) & (1 << width) - 1 for i in range(count)]

    def rising(self, count):
        length = self.uint(8)
        groups = [self.fields("QQ") for _ in range(groups_of(64, count))]
        self.forms.add("rising: several groups" if len(groups) > 1 else "rising: one group")
        data, numbers = Cursor(self.take(length), self.forms), []
        for first, place in groups:
            data.at, width = divmod(place, 256)
            numbers += [first + n for n in data.packed(min(64, count - len(numbers)), width)]
        require(numbers == sorted(numbers), "rising numbers never fall")
        return numbers

    def marks(self, rows):
        words = self.take(8 * groups_of(64, rows))
        for part in range(groups_of(512, rows)):
            before = int.from_bytes(words[: 64 * part], "little").bit_count()
            require(self.uint(4) == before, "a count is of the marks before it")
        self.forms.add("marks: several counts" if rows > 512 else "marks: one count")
        marked = set_bits(words)
        require(all(row < rows for row in marked), "zeros follow the last row")
        return marked

    def bitmap(self):
        start, (cookie, high) = self.at, self.fields("HH")
        if cookie == 12347:
            count = high + 1
            with_runs, has_offsets = set_bits(self.take(groups_of(8, count))), count >= 4
            self.forms.add(f"bitmap: runs, {'with' if has_offsets else 'without'} offsets")
        else:
            require((cookie, high) == (12346, 0), "a bitmap starts with 12346 or 12347")
            count, with_runs, has_offsets = self.uint(4), [], True
            self.forms.add(f"bitmap: no runs, {'several containers' if count > 1 else 'small'}")
        descriptions = [self.fields("HH") for _ in range(count)]
        offsets = self.fields(f"{count}I") if has_offsets else None
        members = []
        for n, (high, size) in enumerate(descriptions):
            require(not offsets or offsets[n] == self.at - start, "containers follow in order")
            lows = self._container(size + 1, n in with_runs)
            require(len(lows) == size + 1, "a container has as many members as described")
            members += [high << 16 | low for low in lows]
        require(is_ascending(members), "a bitmap's members ascend")
        return members

    def _container(self, size, has_runs):
        if has_runs:
            self.forms.add("container: runs")
            runs = [self.fields("HH") for _ in range(self.uint(2))]
            return [low for first, more in runs for low in range(first, first + more + 1)]
        if size <= 4096:
            self.forms.add("container: array")
            return self.fields(f"{size}H")
        self.forms.add("container: bits")
        return set_bits(self.take(8192))

    def dictionary(self):
        count, entries = self.uint(4), []
        offsets = self.rising(groups_of(16, count) + 1)
        self.forms.add("dictionary: several blocks" if count > 16 else "dictionary: one block")
        for block in Cursor(self.rest(), self.forms).pieces(offsets):
            with block:
                entry = b""
                for _ in range(min(16, count - len(entries))):
                    shared = block.varint()
                    require(shared <= len(entry), "an entry shares only bytes that exist")
                    entry = entry[:shared] + block.take(block.varint())
                    entries.append(entry)
        return entries
