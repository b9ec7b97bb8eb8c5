"""Password hashes. `scrypt1` names the cost below, which takes 32 MB; another cost needs another name."""

import hashlib
import hmac
import secrets

SHORTEST_PASSWORD = 8


def hash_password(password: str) -> str:
    """A salted hash, as `password_hash` in the settings holds it."""
    salt = secrets.token_bytes(16)
    return f"scrypt1${salt.hex()}${_derive(password, salt)}"


def password_matches(password: str, stored: str | None) -> bool:
    """Check a password against a hash from `hash_password`.

    Without a stored hash this takes as long as with one, so the delay does not tell which users exist.
    """
    _, salt, digest = (stored or "$$").split("$")
    return hmac.compare_digest(_derive(password, bytes.fromhex(salt)), digest)


def _derive(password: str, salt: bytes) -> str:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32).hex()
