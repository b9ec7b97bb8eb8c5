"""The topic of cases. Each change of a case has a key of its own, so that compaction keeps them all."""

from pydantic import SecretStr, ValidationError

from stream_ad.cases.records import CaseChange
from stream_ad.messages.commands import SignedCommand, signature_of
from stream_ad.messages.envelope import Unreadable


def encode(change: CaseChange) -> bytes:
    return change.model_dump_json(exclude_none=True).encode()


def decode(value: bytes | str | None) -> CaseChange:
    try:
        return CaseChange.model_validate_json(value or b"")
    except ValidationError as error:
        raise Unreadable("format", error) from error


def key_of(change: CaseChange) -> bytes:
    return f"{change.case_id}/{change.id}".encode()


def case_id_in(key: bytes | None) -> str:
    """The case to which a record with this key belongs."""
    return (key or b"").decode(errors="replace").partition("/")[0]


def sign(change: CaseChange, secret: SecretStr) -> SignedCommand:
    """The change as a command, which a scorer verifies before it enters the change in the topic of cases."""
    text = encode(change).decode()
    return SignedCommand(command=text, signature=signature_of(text, None, secret), of_case=True)
