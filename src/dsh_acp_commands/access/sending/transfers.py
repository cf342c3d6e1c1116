"""The machines to which a command's words send data. No I/O."""

import re
from collections.abc import Callable

from dsh_acp_commands.access.sending.addresses import UNKNOWN, host_in, is_local, parted
from dsh_acp_commands.access.sending.flows import DATA, FED

_CURL_LETTERS = "AbcCdDeEFHKmoPQrtTuUwxXyYz"
_CURL_LONG = (
    r"data.*|form.*|json|upload-file|url.*|header|output.*|user.*|request|referer|cookie.*|(no)?proxy|ca(cert|path)|cert|key"
    r"|write-out|max-\w+|connect-\w+|retry|retry-(delay|max-time)|resolve|range|dump-header|unix-socket|proto|limit-rate"
)
_CURL_BODY = re.compile(r"-[dFT]|--(data.*|form.*|json|upload-file)")
_CURL_SENT = re.compile(r"-[AbeHu]|--(header|user.*|referer|cookie|url.*)")
_WGET_LONG = r"(post|body)-\w+|header|method|output-\w+|directory-prefix|user.*|password|timeout|tries"
_REMOTE_PATH = re.compile(r"(?![A-Za-z]:[\\/])(\w+://|[^/:]+:)")


def hosts_sent_to(command: list[str]) -> list[str]:
    arguments = [word for word in command[1:] if word != FED]
    reader = _READERS.get(command[0])
    addresses = reader(arguments, command[-1] == FED) if reader and "--help" not in arguments else []
    return [host for host in map(host_in, addresses) if not is_local(host)]


def _is_powershells(arguments: list[str]) -> bool:
    """In Windows PowerShell, `curl` and `wget` are other names of Invoke-WebRequest."""
    return any(re.match(r"(?i)-(uri|body|infile)$", word) for word in arguments)


def _curl(arguments: list[str], is_fed: bool) -> list[str]:
    if _is_powershells(arguments):
        return _web_request(arguments, is_fed)
    options, addresses = parted(arguments, _CURL_LETTERS, _CURL_LONG)
    addresses += [value for name, value in options if name == "--url"]
    if any(name == "--unix-socket" for name, _ in options):
        return []
    sends = any(
        _CURL_BODY.fullmatch(name) or (_CURL_SENT.fullmatch(name) and (DATA in value or value.startswith("@")))
        for name, value in options
    )
    return addresses if sends else [each for each in addresses if DATA in each]


def _wget(arguments: list[str], is_fed: bool) -> list[str]:
    if _is_powershells(arguments):
        return _web_request(arguments, is_fed)
    options, addresses = parted(arguments, "OoPTtUaeiwARD", _WGET_LONG)
    sends = any(re.match("--(post|body)-", name) or (name == "--header" and DATA in value) for name, value in options)
    return addresses if sends else [each for each in addresses if DATA in each]


def _httpie(arguments: list[str], is_fed: bool) -> list[str]:
    options, words = parted(arguments, "aAop", "auth.*|output|print|raw|timeout|session|verify")
    words = words[1:] if words and words[0].isalpha() and words[0].isupper() else words
    has_items = any(re.match(r"[^:=]*(:?=|@)", word) and "==" not in word for word in words[1:])
    sends = is_fed or has_items or any(DATA in word for word in words) or "--raw" in dict(options)
    return words[:1] if sends and not "".join(words).startswith(":") else []


def _web_request(arguments: list[str], is_fed: bool) -> list[str]:
    lowered = [word.lower() for word in arguments]
    named = arguments[lowered.index("-uri") + 1 :][:1] if "-uri" in lowered else []
    addresses = named or [word for word in arguments if "://" in word][:1] or arguments[:1]
    sends = is_fed or any(re.match(r"-(body|infile|form)\b", word) for word in lowered)
    return addresses if sends else [each for each in addresses if DATA in each]


def _netcat(arguments: list[str], is_fed: bool) -> list[str]:
    options, words = parted(arguments, "cepqswxXi", "exec|sh-exec|wait")
    names = {name for name, _ in options}
    sends = is_fed or not names.isdisjoint({"-e", "-c", "--exec", "--sh-exec"})
    return words[:1] if sends and names.isdisjoint({"-l", "-z", "-U", "--listen"}) else []


def _socat(arguments: list[str], is_fed: bool) -> list[str]:
    sends = is_fed or any(re.match(r"(?i)(file|g?open|exec|system):", word) for word in arguments)
    return re.findall(r"(?i)(?:^| )(?:tcp|udp|openssl|ssl)[46]?(?:-\w+t\w*)?:([^ ,]+)", " ".join(arguments)) * sends


def _openssl(arguments: list[str], is_fed: bool) -> list[str]:
    return arguments[arguments.index("-connect") + 1 :][:1] if is_fed and "-connect" in arguments else []


def _remote_shell(arguments: list[str], is_fed: bool) -> list[str]:
    options, words = parted(arguments, "bcDEeFIiJLlmOoPpQRSWw")
    return words[:1] if is_fed or any(DATA in word for word in words) or "-b" in dict(options) else []


def _copy(arguments: list[str], _: bool) -> list[str]:
    words = parted(arguments, "eFiJoPS", "exclude.*|include.*|rsh|filter|port|log-file|chown|chmod")[1]
    return [word for word in words[1:][-1:] if _REMOTE_PATH.match(word)]


def _rsync(arguments: list[str], is_fed: bool) -> list[str]:
    options, words = parted(arguments, "ef", "exclude.*|include.*|rsh|filter|port|log-file|chown|chmod")
    return [] if {"-n", "--dry-run"} & dict(options).keys() else _copy(words, is_fed)


def _cloud_copy(arguments: list[str], _: bool) -> list[str]:
    verbs = ("cp", "mv", "sync", "rsync", "copy", "copyto", "move", "rcat", "put")
    start = next((at for at, word in enumerate(arguments) if word in verbs), None)
    if start is None:
        return [UNKNOWN] if any(re.fullmatch(r"put-object|upload(-batch)?", word) for word in arguments) else []
    words = [word for word in arguments[start + 1 :] if word == "-" or not word.startswith("-")]
    return [word for word in (words if arguments[start] == "rcat" else words[1:]) if _REMOTE_PATH.match(word)][-1:]


def _mail(arguments: list[str], _: bool) -> list[str]:
    return [word for word in arguments if re.fullmatch(r"\S+@\S+", word)]


_READERS: dict[str, Callable[[list[str], bool], list[str]]] = {
    name: reader
    for names, reader in {
        "curl": _curl,
        "wget": _wget,
        "http https xh": _httpie,
        "invoke-webrequest invoke-restmethod iwr irm": _web_request,
        "nc ncat netcat telnet": _netcat,
        "socat": _socat,
        "openssl": _openssl,
        "ssh sftp ftp lftp": _remote_shell,
        "scp pscp": _copy,
        "rsync": _rsync,
        "aws az gsutil gcloud rclone s3cmd ossutil azcopy": _cloud_copy,
        "mail mailx mutt sendmail send-mailmessage": _mail,
    }.items()
    for name in names.split()
}
