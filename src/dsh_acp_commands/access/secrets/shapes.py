"""Tells a secret's name from another, and a key from a word. No I/O."""

import functools
import re

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE|CODE)?|PWD|PW|CREDENTIAL|AUTH|AUTHORIZATION|SALT|PEPPER|COOKIE|MNEMONIC|"
    r"^SIG(NATURE)?|密码|密钥|秘钥|令牌|口令)S?\d*(_|$)"
)
_HARMLESS_NAME = re.compile(
    r"PUBLISHABLE|^PUBLIC_KEY|^GIT_CONFIG_KEY|^(OLD)?PWD$|_(URL|URI|ENDPOINT|PATH|FILE|DIR|SOCK|HOST|PORT|DOMAIN|NAME|USER|"
    r"USERNAME|TTL|EXPIRES?|EXPIRY|EXPIRATION|IN|TIMEOUT|LENGTH|ENABLED|ALGORITHM|TYPE|METHOD|MODE|PROVIDER|PREFIX|HEADER|"
    r"MODEL)$"
)
_ONLY_ENDS_SO = re.compile(r"(?<![A-Z])((MON|HOT|TUR|DON|HOC|WHIS|JOC)KEY|(ASK|BY|COM)PASS)")
_KEY_PREFIX = re.compile(r"sk-|[sr]k_(live|test)_|gh[opsu]_|github_pat_|xox[abp]-|glpat-|AKIA|AIza")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\d+")
_LONGEST_PHRASE = 80


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).upper()
    return bool(_SECRET_NAME.search(_ONLY_ENDS_SO.sub("", words))) and not _HARMLESS_NAME.search(words)


def is_never_secret(value: str) -> bool:
    return bool(re.fullmatch(r"(?i)|true|false|yes|no|on|off|none|null|nil|undefined|-?\d{1,5}(\.\d+)?", value))


def is_distinctive(value: str) -> bool:
    """Returns whether it is unlikely to stand anywhere by chance."""
    return len(value) >= (12 if value.isalpha() else 8 if value.isdigit() else 6)


def has_a_keys_prefix(token: str) -> bool:
    return bool(_KEY_PREFIX.match(token))


def looks_random(token: str) -> bool:
    """A model's name or a UUID is long too, but has no long run of mixed letters and digits."""
    runs = re.findall(r"[A-Za-z0-9]{16,}", token)
    return has_a_keys_prefix(token) or any(re.search(r"\d", run) and re.search(r"[A-Za-z]", run) for run in runs)


def is_plain(value: str) -> bool:
    """Returns whether it is a word, an identifier or a phrase of such, which a project could have committed."""
    if not is_distinctive(value):
        return True
    if has_a_keys_prefix(value) or len(value) > _LONGEST_PHRASE or not re.fullmatch(r"<?[\w .:/-]+[>!?]?", value):
        return False
    parts = _WORD.findall(value)
    numbers = [each for each in parts if each.isdigit()]
    words = [each for each in parts if not each.isdigit()]
    are_numbers_small = len(numbers) <= 2 and all(len(each) <= 4 for each in numbers)
    # Random letters fall into many short parts, or into one that nobody could say.
    are_words_long = len(words) <= 3 or sum(map(len, words)) >= 3 * len(words)
    are_words_sayable = all(len(each) <= 24 and not re.search(r"(?i)[b-df-hj-np-tv-xz]{6}", each) for each in words)
    return bool(words) and are_numbers_small and are_words_long and are_words_sayable
