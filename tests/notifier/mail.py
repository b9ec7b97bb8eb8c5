"""A real SMTP server on loopback, and settings that lead to it."""

from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.servers import free_port


class Mailbox:
    """Keeps what it is sent in `mails`, and refuses the mailboxes that are in `refused`."""

    def __init__(self, port):
        self.address = mail_address(port)
        self.mails = []
        self.refused = set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 no such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        mail.mailboxes = envelope.rcpt_tos
        self.mails.append(mail)
        return "250 OK"

    @property
    def subjects(self):
        return [mail["Subject"] for mail in self.mails]


def mail_address(port, to="ops@plant.example"):
    return f"mailto://127.0.0.1:{port}?from=monitor@plant.example&to={to}"


@contextmanager
def mail_server(port=None, **options):
    mailbox = Mailbox(port := port or free_port())
    mailbox.port = port
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="localhost", **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
