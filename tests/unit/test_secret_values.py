"""Which parts of a file are secret."""

import pytest

from dsh_acp_commands.access.secrets.shapes import is_distinctive, is_plain
from dsh_acp_commands.access.secrets.values import in_any_file, in_credentials, in_dotenv, in_pgpass, in_variable
from dsh_acp_commands.disk.landmarks import is_dotenv

UUID = "0b1f6c52-7a3e-4d19-9c08-5e2a7d4b6f31"


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("export API_KEY='abc-123 x' # live", "abc-123 x"),
        ("# OLD_TOKEN=abc-123-old", "abc-123-old"),
        ("DB_URL=postgres://app:p%40ss-word@db/app", "p@ss-word"),
        ("CONN=Server=db;Password=hunter22;Port=1", "hunter22"),
        ("OPENAI=sk-proj-abcdefghijklmnopqrst", "sk-proj-abcdefghijklmnopqrst"),
        ("HOOK_URL=https://hooks.example/T0/a1b2c3d4e5f6g7h8i9j0k1l2", "a1b2c3d4e5f6g7h8i9j0k1l2"),
        (r'PRIVATE_KEY="-----BEGIN KEY-----\nfirst-line-1\nsecond-line-2"', "second-line-2"),
        ("DB_URL=jdbc:mysql://db/app?user=app&password=hunter22&ssl=1", "hunter22"),
        ("FEED=https://a.example/feed?token=abc-123-x", "abc-123-x"),
        ("BLOB=https://a.example/b?sv=2024&sig=abc%2B123", "abc%2B123"),
        ("DB_URL=postgres://app:p@ss-word@db/app", "p@ss-word"),
        (f"BOT_WEBHOOK=https://a.example/bot/hook/{UUID}", UUID),
        ("DB_PASSWORD='$Plum4'", "$Plum4"),
        ("DB_PASSWORD=Plum-4-Orchard#staging", "Plum-4-Orchard"),
        ("DB_PASSWORD=new-one-1 # DB_PASSWORD=old-one-2", "old-one-2"),
        ("## export OLD_TOKEN = 'abc 123 old'", "abc 123 old"),
        ("API_KEY＝abc-123-x", "abc-123-x"),
        ("数据库密码：abc-123-x", "abc-123-x"),
        ("数据库_PASSWORD=密码是很长的一句话123", "密码是很长的一句话123"),
    ],
)
def test_a_secret_is_found_as_people_write_it(line, secret):
    assert secret in {each.text for each in in_dotenv(f"A=1\r\n{line}\r\n") if is_distinctive(each.text)}


def test_harmless_values_are_none_and_an_everyday_word_is_secret_only_behind_its_name():
    harmless = "PORT=8080\nAUTH_ENABLED=true\nTOKEN_URL=https://a.example/token\nMODEL=claude-3-5-sonnet-20241022\n"
    harmless += "AUTHOR=Somebody Else\nKEY_FILE=/etc/a.pem\nMAX_TOKENS=4096\nPASSWORD=${OTHER}\nSECRET=\n"
    harmless += f"TENANT={UUID}\nHOOK_URL=https://a.example/a-long-path-of-plain-words\nCONFIG=settings.py\n"
    assert [(each.text, each.behind) for each in in_dotenv(f"{harmless}DB_PASSWORD=postgres")] == [
        ("postgres", "DB_PASSWORD")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "machine a.example login me password the-value-1",
        '{"auths": {"a": {"auth": "the-value-1"}}}',
        "//a.example/:_authToken=the-value-1",
        "<server><password>the-value-1</password></server>",
        "define('DB_PASSWORD', 'the-value-1');",
        "'password' => 'the-value-1',",
        "https://me:the-value-1@a.example",
        "users:\n- user:\n    token: the-value-1",
    ],
)
def test_credential_files_of_any_format_give_their_value_alone(text):
    assert {each.text for each in in_credentials(text)} == {"the-value-1"}


def test_copies_and_variants_of_a_dotenv_file_count_and_templates_do_not():
    secret = [".env", ".ENV", ".env.local", ".env~", ".env-prod", ".env_old", ".env - 副本", "prod.env", ".npmrc"]
    public = [".env.example", ".env_sample", "template.env", ".environment", "env.py", ".venv"]
    assert list(filter(is_dotenv, secret + public)) == secret


def test_field_names_code_and_commit_ids_are_no_secrets():
    assert not any(each.text == "client_secret" for each in in_dotenv("""A_KEY='{"client_secret": "abc-123-x"}'"""))
    notes = "token = response.json()\nkey: user-profile\nFixed in 0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d.\n"
    assert not list(in_any_file(notes))
    assert not list(in_variable("BUILD_ID", "0a1b2c3d4e5f60718293a4b5"))


def test_a_password_file_of_postgresql():
    assert {each.text for each in in_pgpass("db:5432:*:me:one\\:two\r\n")} == {"one\\:two", "one:two"}


def test_words_are_told_from_keys():
    words = ["my_shop", "ShopBackend2", "oauth2-proxy", "<your key here>", "128000", "我的商店后台"]
    keys = ["madeUp9x8y7z6w5v4u3t2s1r", "xKqPzRtWmNbV", "P@ssw0rd!x", UUID, "sk-made-up", "0a1b2c3d4e5f"]
    assert list(filter(is_plain, words + keys)) == words
