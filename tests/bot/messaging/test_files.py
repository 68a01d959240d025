"""Tests that an image's buffer is released after the image is sent."""

from bot.messaging.layout import build_send_kwargs
from bot.messaging.message_spec import ImageAttachment


def test_file_close_releases_image_buffer():
    [file] = build_send_kwargs([ImageAttachment(bytes, "A lake")], {0: b"picture"}, {}, None)[
        "files"
    ]
    file.fp.close()  # as aiohttp does after each attempt
    assert file.fp.read() == b"picture"
    file.close()
    assert file.fp.closed
