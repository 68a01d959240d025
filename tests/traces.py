"""Byte-level search of a database's files for a member's name and id."""


def encode_user_markers(invoker):
    """Return the name of `invoker`, and their id as text, a column value and a rowid."""
    key = bytearray()
    rest = invoker.user_id >> 8
    for _ in range(8):
        key.insert(0, rest & 0x7F | 0x80)
        rest >>= 7
    key.append(invoker.user_id & 0xFF)
    value = invoker.user_id.to_bytes(8, "big")
    return invoker.name.encode(), str(invoker.user_id).encode(), value, bytes(key)


def find_user_traces(directory, invoker):
    """Return the names of the files in `directory` that contain the name or id of `invoker`."""
    files = {file.name: file.read_bytes() for file in directory.iterdir()}
    return [
        name
        for name, data in files.items()
        if any(marker in data for marker in encode_user_markers(invoker))
    ]
