"""Users' text, made safe for each place that it is shown or stored."""

import hashlib
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_URL_LOGIN = re.compile(r"(?<=://)[^\s/]*@|(?<=://)[^\s/:@]*:(?!\d+/)\S*@")
_URL_QUERY = re.compile(r"(://[^\s?#]*)([?#][^\s'\"]*)?")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:(?!\d+/)(\S+)@")
_UP_TO_LAST_AT = re.compile(r"(?<!\S)\S*@")  # a login is sought only there, or each :// would scan the rest in vain

HIDDEN = "(hidden)"
_NO_SECRET = ("none", "null", "auto", "true", "false", "default", "basic", "bearer", "passthrough", "drop")
_PASSWORD = r"(passw(or)?d|passphrase|passcode|(^|_)(pwd|pw|db_pass))"
_SECRET_NAME = re.compile(
    rf"({_PASSWORD}s?|secrets?|token|(^|_)(creds|credentials?|auth|authori[sz]ation|cookies?|jwt|bearer)|"
    r"(api|access|secret|private|account|auth|licen[cs]e|subscription|signing|encryption|master)_?keys?)(_value)?$"
)
_TOKEN_OF_TEXT = re.compile(r"(^|_)(pad|unk|oov|[be]os|sep|cls|mask|start|stop|end|unknown|missing|special)_token$")
_TOKEN_OF_ACCESS = re.compile(r"(api|access|auth|refresh|session|bearer|secret|security|private|bot)_?token$")
# As in token="word", "[PAD]", "<extra_id_0>", "__rare__", "|" or r"\w+". No service issues such a token.
_PIECE_OF_TEXT = re.compile(r"[A-Za-z][a-z]{,9}|[A-Z]{,10}|([\W_]{1,4}[A-Za-z_ ]{,20}\d{,3})?[\W_]{1,8}|.*\\[wWsSbd].*")
_KEY_LIKE = re.compile(r"(?<![^\W_])(?=[^\W\d_]*+\d)[^\W_]{16}")
_BARE = r"""[^\s;,&'"()\[\]{}=:]*+"""
_BARE_VALUE = rf"(?:{_BARE}[=:]){{,40}}{_BARE}"  # bounded, or in key=key=key=… each would run to the end
_ASSIGNED = re.compile(  # password=x, 'token': 'x', Pwd={x}
    r"(?<![\w-])(?=[\w-]*?(?i:pass|pw|secret|token|key|cred|auth|cookie|jwt|bearer|sig))"
    rf"""([\w-]++)['"]? ?([=:])(?= ?("[^"]*"|'[^']*'|\{{[^{{}}:]*\}}|{_BARE_VALUE}))"""
)
_SECRET_SHAPE = re.compile(
    r"\b(?:[Bb]earer|Basic|Token) ((?=[a-zA-Z]*[-\d_=]|.[a-z]*[A-Z])[-\w.~+/=]{8,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*-----|\Z)"
    r"|(?<![-\w])eyJ[-\w]{8,}\.[-\w]{8,}\.[-\w]*"
    r"|(?<![-\w])(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|dapi|AIza|AKIA|ASIA)"
    r"(?=[-\w]*?[A-Za-z\d]{16})[-\w]+"
    r"|hooks\.slack\.com/services/(\S+)"
)


def printable(text: object) -> str:
    """One line, with control characters spelled out so that they cannot drive a terminal."""
    return _CONTROL.sub(lambda match: match.group().encode("unicode_escape").decode(), str(text))


def shorten(text: str, width: int) -> str:
    """Cut from the middle, since variants of one algorithm differ at the end of their names."""
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"


def quoted(value: object) -> str:
    return f"'{shorten(printable(value), 80)}'"


def listing(values: Iterable[object], most: int = 8) -> str:
    names = [quoted(value) for value in values]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def number(value: float | None, signed: bool = False) -> str:
    """A score as every view shows it."""
    if value is None:
        return "n/a"
    size = abs(value)
    if size >= 1e12 or 0 < size < 1e-4:
        layout = ".2e"
    elif 0 < size < 0.01:
        layout = ".2g"
    else:
        layout = ",.0f" if size >= 1000 else ".1f" if size >= 100 else ".2f" if size >= 10 else ".3f"
    return format(value + 0.0, ("+" if signed else "") + layout)


def span(low: float | None, high: float | None) -> str:
    return "n/a" if low is None or high is None else f"{number(low)} to {number(high)}"


def is_secret(name: object, value: object) -> bool:
    """Whether a setting's name says that its value is one."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", str(name)).lower().rstrip("_0123456789")
    if isinstance(value, int) and not isinstance(value, bool):
        return value > 999 and bool(re.search(_PASSWORD + "$", words))
    texts = [text for text in _texts(value) if text and text.lower() not in _NO_SECRET]
    if words.endswith("token") and not _TOKEN_OF_ACCESS.search(words):
        texts = [text for text in texts if not _PIECE_OF_TEXT.fullmatch(text)]
    is_key = words.endswith(("key", "sig", "signature")) and any(map(_KEY_LIKE.search, texts))
    return is_key or bool(texts and _SECRET_NAME.search(words) and not _TOKEN_OF_TEXT.search(words))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | bytes):
        yield value if isinstance(value, str) else value.decode(errors="replace")
    for _, item in _settings(value, ""):
        yield from _texts(item)


def _settings(value: object, name: object) -> Iterable[tuple[object, object]]:
    if isinstance(value, Mapping):
        return value.items()
    return [(name, item) for item in value] if isinstance(value, list | tuple | set | frozenset) else ()


def secrets_in(value: object, name: object = "") -> set[str]:
    """The secrets in text, or in lists and mappings at any depth, going by their names and by their shapes."""
    if isinstance(value, tuple) and len(value) == 2 and is_secret(name, value):
        return secrets_in(value[1], name)  # a user's name and a password
    found = {secret for inner, item in _settings(value, name) for secret in secrets_in(item, inner)}
    for pair in value if isinstance(value, list | tuple) else ():  # as headers and queries are given
        if isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[1], str) and is_secret(*pair):
            found.add(pair[1])
    if isinstance(value, str):
        found |= {match[match.lastindex or 0] for match in _SECRET_SHAPE.finditer(value)}
        found |= {secret for word in _UP_TO_LAST_AT.findall(value) for secret in _URL_PASSWORD.findall(word)}
        for setting, sign, given in _ASSIGNED.findall(value):
            is_prose = sign == ":" and given[:1] not in "'\"" and given.rstrip(".").isalpha()
            if not is_prose and len(given) > 3 and is_secret(setting, given := given.strip("'\"{}")):
                found.add(given)
        found |= {value} if name and _is_random(value) else set()
    if name and is_secret(name, value):
        found |= {str(value)} if isinstance(value, int) else set(_texts(value))
    return {secret for secret in found if secret and secret.lower() not in _NO_SECRET and "(hidden" not in secret}


def _is_random(text: str) -> bool:
    """Capitals, small letters and digits that alternate as they do in no name, and in no hexadecimal hash."""
    runs = re.findall(r"[A-Z]+|[a-z]+|\d+", text) if re.fullmatch(r"[A-Za-z\d+/]{24,}=*", text) else []
    return len(runs) > len(text) * 0.45 and text not in (text.lower(), text.upper()) and not text.isalpha()


def secrets_in_environment() -> set[str]:
    """Without plain words, since a throwaway password such as "postgres" is also the name of other things."""
    values = ((name, value) for name, value in os.environ.items() if name not in ("PWD", "OLDPWD"))
    return {value for name, value in values if len(value) > 7 and not value.isalpha() and _is_named(name, value)}


_is_named = lru_cache(1_000)(is_secret)


def without_secrets(text: str, known: Iterable[str] = ()) -> str:
    """Hides what looks like a secret, the environment's, and the `known`. A URL loses its login and its query."""
    secrets = {secret for secret in (*known, *secrets_in(text), *secrets_in_environment()) if len(secret) > 3}
    text = _URL_QUERY.sub(r"\1", _UP_TO_LAST_AT.sub(lambda word: _URL_LOGIN.sub("", word[0]), text))
    forms = {form for one in secrets for form in (one, repr(one)[1:-1], quote(one, "", errors="replace"), unquote(one))}
    for form in sorted((form for form in forms if form in text), key=lambda form: (-len(form), form)):
        is_word = len(form) < 8 or form.isalpha()
        text = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)" if is_word else re.escape(form), HIDDEN, text)
    return text


def settings_without_secrets(settings: Mapping[str, object], known: Iterable[str] = ()) -> dict[str, str]:
    """Each value as text. A secret of one setting is hidden in the others too."""
    known = {*known, *secrets_in(settings)}
    return {
        name: HIDDEN if is_secret(name, value) else without_secrets(str(value), known)
        for name, value in settings.items()
    }


def markdown(text: object) -> str:
    """Character references stay text in every Markdown dialect, inside tables and links too."""
    special = r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(special, lambda match: f"&#{ord(match.group())};", printable(text))


def spreadsheet(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def key(name: str) -> str:
    """One segment of an MLflow key. A name that had to change gets a hash, so two names never share a key."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
    return name if safe == name else f"{safe.strip('_')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def metric_key(name: str) -> str:
    """MLflow's keys cannot hold the @ of `pinball@0.9`."""
    return name.replace("@", "_")
