# It commits rows for as long as it runs, and prints each that was acknowledged, for test/internal/commits.
import os
import select
import sys
import threading
import time

import psycopg2
import psycopg2.extensions as extensions

URI = os.environ["URI"]
INSERT = """INSERT INTO written VALUES (%s)
RETURNING substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8), host(inet_server_addr())"""

local = threading.local()


def wait(connection):
    # It gives up by closing the connection. A commit that is cancelled would look acknowledged.
    while (state := connection.poll()) != extensions.POLL_OK:
        socket = [connection.fileno()]
        ready = select.select(socket, [], [], local.patience) if state == extensions.POLL_READ else select.select([], socket, [], local.patience)
        if not any(ready):
            raise TimeoutError("the server does not answer")


def write(name, is_stubborn):
    """A stubborn writer waits long, and goes back to the server that last took a write. So it finds a primary that should have stopped."""
    number = 0
    last_address = None
    while True:
        connection = None
        try:
            local.patience = 1
            address, last_address = last_address, None
            connection = psycopg2.connect(URI, hostaddr=address)
            connection.autocommit = True
            local.patience = 60 if is_stubborn else 2
            cursor = connection.cursor()
            while True:
                number += 1
                row = f"{name}-{number}"
                sent = time.time_ns() // 1000
                cursor.execute(INSERT, (row,))
                timeline, address = cursor.fetchone()
                sys.stdout.write(f"ack {row} {timeline} {sent} {time.time_ns() // 1000}\n")
                sys.stdout.flush()
                last_address = address if is_stubborn else None
                time.sleep(0.1)
        except (psycopg2.Error, OSError):
            if connection:
                connection.close()
            time.sleep(0.2)


extensions.set_wait_callback(wait)
threading.Thread(target=write, args=(os.environ["NAME"] + "s", True), daemon=True).start()
write(os.environ["NAME"], False)
