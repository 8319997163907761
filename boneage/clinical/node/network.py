"""What listening and sending share."""

import socket

from pynetdicom import AE
from pynetdicom.events import Event

SILENCE_SECONDS = 60


def application_entity(ae_title: str) -> AE:
    entity = AE(ae_title)
    entity.connection_timeout = 10
    entity.network_timeout = entity.dimse_timeout = SILENCE_SECONDS
    return entity


def tune_socket(event: Event) -> None:
    """pynetdicom would wait for ever on a peer that stalls inside a message, and Nagle's rule delays each reply."""
    connection = event.assoc.dul.socket and event.assoc.dul.socket.socket
    if connection:
        connection.settimeout(SILENCE_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
