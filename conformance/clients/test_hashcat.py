"""hashcat passes its self-test and finds a password, in each kind of hash."""

import base64
import hashlib
import os
import shutil

import bcrypt
import pytest
from Crypto.Hash import MD4

PASSWORD = b"dav42"
KEY = base64.b64encode(hashlib.pbkdf2_hmac("sha256", PASSWORD, b"seasalt!", 100)).decode()
HASHES = {
    "md5": (0, hashlib.md5(PASSWORD).hexdigest()),
    "sha1": (100, hashlib.sha1(PASSWORD).hexdigest()),
    "sha256": (1400, hashlib.sha256(PASSWORD).hexdigest()),
    "sha512": (1700, hashlib.sha512(PASSWORD).hexdigest()),
    "ntlm": (1000, MD4.new(PASSWORD.decode().encode("utf-16le")).hexdigest()),
    "bcrypt": (3200, bcrypt.hashpw(PASSWORD, b"$2a$04$abcdefghijklmnopqrstuu").decode()),
    "pbkdf2": (10900, f"sha256:100:{base64.b64encode(b'seasalt!').decode()}:{KEY}"),
}


@pytest.mark.parametrize("name", HASHES)
def test_finds_the_password(name, run, tmp_path):
    mode, digest = HASHES[name]
    mask = "dav?d?d" if name in ("bcrypt", "pbkdf2") else "?l?l?l?d?d"
    # Two that start at once spoil the cache beside the program, so each has its own copy.
    hashcat = shutil.copytree(os.environ["HASHCAT_FOLDER"], tmp_path / "copy", symlinks=True) / "hashcat"
    report = run(hashcat, "-m", str(mode), "-a", "3", "-D", "1", "--potfile-disable", digest, mask)
    assert b"self-test failed" not in report
    assert digest.encode() + b":" + PASSWORD in report
