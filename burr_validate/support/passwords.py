"""Finds the password in the address of a database, however that has been mistyped."""

import re
from urllib.parse import unquote

_FORMS = (
    # Between a user and a host. Without the slashes, the scheme would pass for the user.
    r"(?is)(?:[a-z+]*(?:sql|postgres)[\w+]*\W+|://)?[^\s:/@]*:(?!//)(.+)@",
    r"(?i)(?:sql|postgres)[\w+]*\W+[^\s:/@]+:(?!\d+(?:/|$))([^\s@]+)$",  # With no `@` after it.
    r"(?i)(?:password|pwd)\s*[=:]\s*('[^']*'|[^&;\s]+)",
)


def passwords_in(address: str) -> list[str]:
    return [found for form in _FORMS for found in re.findall(form, address)]


def without_passwords(text: str, address: str) -> str:
    """An error may quote the address, or a piece of a password that it mistook for a host."""
    for password in passwords_in(address):
        pieces = {password, unquote(password), *re.split(r"[@/:?#]", password)}
        for piece in sorted(filter(None, pieces), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", text)
    return text
