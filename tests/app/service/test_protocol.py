"""Requests as they come over a real connection: in pieces, or several at once."""

import re
import socket
import time

import pytest

from benchmarks.process import running

BODY = b'{"id": "L1"}'


@pytest.fixture(scope="module")
def service(trained_bundle):
    with running(trained_bundle, max_body=100, trusted_proxies="127.0.0.0/8") as service:
        yield service


def post(*headers):
    return b"\r\n".join([b"POST /align HTTP/1.1", b"Host: localhost", *headers, b"", b""])


def statuses(service, *pieces):
    address = service.client.base_url.host, service.client.base_url.port
    with socket.create_connection(address, timeout=10) as connection:
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(0.05)
        replies = connection.makefile("rb").read()  # until the service closes
    assert replies.endswith(b"}")
    return [int(code) for code in re.findall(rb"HTTP/1.1 (\d+)", replies)]


LENGTH, CLOSE = b"Content-Length: %d" % len(BODY), b"Connection: close"
H2C = b"Connection: Upgrade, HTTP2-Settings", b"Upgrade: h2c", b"HTTP2-Settings: AAMAAABk"
CHUNKED = post(b"Transfer-Encoding: chunked", CLOSE)


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([post(LENGTH, CLOSE) + BODY], [200]),
        ([post(LENGTH, CLOSE), BODY[:5], BODY[5:]], [200]),
        ([post(LENGTH) + BODY + post(LENGTH, CLOSE) + BODY], [200, 200]),
        ([post(LENGTH, CLOSE, b"Expect: 100-continue"), BODY], [100, 200]),
        ([CHUNKED + b"65\r\n" + BODY.ljust(0x65) + b"\r\n0\r\n\r\n"], [413]),
        (
            [post(LENGTH, *H2C) + BODY + post(LENGTH, *H2C), BODY + post(LENGTH, CLOSE) + BODY],
            [200] * 3,
        ),
        (
            [post(b"Transfer-Encoding: chunked", CLOSE, *H2C), b"c\r\n" + BODY + b"\r\n0\r\n\r\n"],
            [200],
        ),
    ],
    ids=[
        "whole",
        "in pieces",
        "pipelined",
        "continued",
        "chunks over the limit",
        "h2c",
        "h2c in chunks",
    ],
)
def test_every_reply_arrives_whole_before_the_connection_closes(service, pieces, expected):
    assert statuses(service, *pieces) == expected


def test_behind_a_trusted_proxy_the_manifest_has_its_scheme(service):
    manifest = service.client.get("/reconcile", headers={"X-Forwarded-Proto": "https"}).json()
    assert manifest["preview"]["url"].startswith("https://")
