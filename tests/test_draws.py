"""Item orders, against ChaCha8 and a shuffle written here from their definitions."""

import hashlib
import json
import struct


def chacha8(key, stream):
    for counter in range(1 << 32):
        start = [*struct.unpack("<4I", b"expand 32-byte k"), *struct.unpack("<8I", key), counter, 0, stream, 0]
        x = list(start)
        columns = [(0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15)]
        diagonals = [(0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14)]
        for a, b, c, d in (columns + diagonals) * 4:
            for p, q, r, bits in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)]:
                x[p] = (x[p] + x[q]) & 0xFFFFFFFF
                x[r] ^= x[p]
                x[r] = (x[r] << bits | x[r] >> 32 - bits) & 0xFFFFFFFF
        yield from struct.unpack(
            "<8Q", struct.pack("<16I", *[(a + b) & 0xFFFFFFFF for a, b in zip(x, start, strict=True)])
        )


def order(seed, instrument, group, draw, items):
    parts = [text.encode() for text in ("order", str(seed), instrument, group)]
    numbers = chacha8(hashlib.sha256(b"".join(struct.pack("<Q", len(part)) + part for part in parts)).digest(), draw)
    shown = list(range(items))
    for last in range(items - 1, 0, -1):
        other = next(numbers) % (last + 1)
        shown[last], shown[other] = shown[other], shown[last]
    return shown


def test_orders_follow_from_the_seed_the_instrument_the_group_and_the_draw(folder):
    folder.run_function({"instruments": ["help-seeking"], "seed": 7, "replies": 20}, lambda messages: "No.")
    stored = folder.query("SELECT group_name, draw, item_order FROM replies JOIN study_cells USING (cell)")
    assert len(stored) == 60
    for group, draw, shown in stored:
        assert json.loads(shown) == order(7, "help-seeking", group, draw, 10)
