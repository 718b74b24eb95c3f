"""Asks agentprdiff's proxy whether this process may do something that goes round it."""

import os

_PROXY = os.environ["AGENTPRDIFF_PROXY"]


def proxy_address():
    host, _, port = _PROXY.partition("@")[2].partition(":")
    return (host, int(port))


def ask(question):
    """Returns the proxy's answer, and raises an error if that is a refusal."""
    import _socket
    import binascii
    import json

    token = binascii.b2a_base64(_PROXY[len("http://") :].partition("@")[0].encode(), newline=False).decode()
    body = json.dumps(question)
    head = "POST /question HTTP/1.0\r\nproxy-authorization: Basic %s\r\ncontent-length: %d\r\n\r\n" % (token, len(body))
    line = _socket.socket()
    try:
        line.settimeout(None)
        line.connect(proxy_address())
        line.sendall((head + body).encode())
        status, _, text = b"".join(iter(lambda: line.recv(65536), b"")).partition(b"\r\n\r\n")
    finally:
        line.close()
    answer = json.loads(text) if status.startswith(b"HTTP/1.1 200") else {"refusal": "agentprdiff: its case is over."}
    if "refusal" in answer:
        raise ConnectionRefusedError(answer["refusal"])
    return answer


def address_of(scheme, host, port):
    return ("%s://[%s]:%s" if ":" in host else "%s://%s:%s") % (scheme, host, port)
