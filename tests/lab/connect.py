"""ssh's ProxyCommand: started on a cluster's network, it hands ssh a connected socket and leaves."""

import socket
import sys

if __name__ == "__main__":
    try:
        connection = socket.create_connection((sys.argv[1], int(sys.argv[2])), timeout=10)
    except OSError as error:
        sys.exit(f"cannot connect to {sys.argv[1]}: {error}")
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    socket.send_fds(socket.socket(fileno=sys.stdout.fileno()), [b"\0"], [connection.fileno()])
