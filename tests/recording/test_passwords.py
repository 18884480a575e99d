"""Passwords on command lines and in prose are found, and talk about them is not."""

import json

import pytest
from support import ask, holding, hook, hook_output, write

from memskill import MemskillError
from memskill.entry import Entry
from memskill.formats.memory_file import MemoryFile
from memskill.text import secrets

COMMANDS = [
    "Connect with mysql -u root -p§",
    "mysqldump -uroot -p'§' shop > shop.sql",
    'Run `docker exec db mysql -h db.local -p"§" shop` first',
    "mysql --password=§ shop",
    "mysql -u root \\\n  -p§ \\\n  shop",
    "mysqladmin -u root password §",
    "Use curl -u admin:§ https://x.example.com",
    "curl -H 'Accept: text/plain' --user 'admin:§' https://x.example.com",
    "curl --user=admin:§ https://x.example.com",
    "curl -fsSu admin:§ https://x.example.com",
    'curl -X POST \\\r\n\t-u "$USER:§" https://x.example.com',
    "curl.exe -uadmin:§ https://x.example.com",
    "http -a admin:§ example.com",
    "Run sshpass -p § ssh -p 2222 box",
    "/usr/bin/sshpass -p'§' scp a b:",
    "Run docker login -u me --password §.",
    "docker login -u me -p § registry.example.com",
    "az login -u me -p \\\n  §",
    "Run redis-cli -a § ping",
    "redis-cli\xa0-h cache\xa0--pass\xa0§",
    "mongosh -u app -p § shop",
    "sqlcmd -S db -U sa -P '§'",
    "wget --http-password=§ https://x.example.com",
    "zip -r -P § out.zip src",
    "7z a -p§ out.7z src",
    "keytool -list -keystore a.jks -storepass §",
    "keytool -importkeystore -deststorepass §",
    "openssl pkcs12 -in a.p12 -passin pass:§",
    "gpg --batch --passphrase § -d a.gpg",
    "ssh-keygen -t ed25519 -N '§'",
    "ldapsearch -x -D cn=admin -w §",
    "smbclient //nas/share -U ann%§",
    "htpasswd -bc .htpasswd ann §",
    "sqlplus scott/§@orcl",
    "PGPASSWORD=§ psql -h db",
    "export MYSQL_PWD='§'",
    "echo § | docker login -u me --password-stdin",
    "printf '%s' \"§\" \\\n  | helm registry login r.example.com \\\n  --password-stdin",
    "docker login --password-stdin <<< '§'",
    "echo '§' | sudo -S reboot",
    "CREATE USER app IDENTIFIED BY '§';",
    "ALTER ROLE app WITH PASSWORD '§';",
]
PROSE = [
    "Always log in as root with the password §.",
    "The password is §",
    "the password for the staging database is now `§`, Ann says",
    "pw: §",
    "user: ann, pass: §",
    "**Password:** §",
    "I changed the password to § yesterday",
    "Password for admin@example.com: §",
    "Use § as the root password",
    "The credentials are admin / §",
    "my password's §",
    "the wifi password is\xa0§",
]
HARMLESS = [
    "login failed but my password is right; retry the proxy",
    "my password is right!",
    "the password is wrong\nretry2 later",
    'He said "the password is expired"',
    "The password is sha256-hashed, and the password is 12-character",
    "The password is stored in 1Password",
    "Reset the password for ann@example.com",
    "Send the password to ann2@example.com",
    "password: ${DB_PASSWORD}",
    "pw: <your password>",
    "log in with the password from the vault",
    "mysql -p dbname",
    "mysql -u root -p shop_2024",
    "mysql -P3306 -h db -u root -p",
    "mysql -u root -p$MYSQL_PWD",
    'mysql -u root -p"${PASS}"',
    "mysql -uroot -pPASSWORD",
    "psql --password shop",
    "docker run -p 80:80 nginx",
    "docker run --name mysql -p3306:3306 mysql:8",
    "docker run -u 1000:1000 -e POSTGRES_PASSWORD=postgres -p 5432:5432 postgres",
    "mkdir -p build/out2",
    "Stop mysql, then mkdir -pv data",
    "After login run ssh -p 2222 box",
    "curl -u admin https://x.example.com:8443",
    "curl -u user:password https://x.example.com",
    'curl -u "$USER:$TOKEN" https://x.example.com',
    "sshpass -p <password> ssh box",
    'sshpass -p "$PW" ssh box',
    "sshpass -p is unsafe, and redis-cli -a prints a warning",
    "Never use the --password flag; --password-stdin is safer",
    "echo $TOKEN | docker login --password-stdin",
    "cat token.txt | docker login --password-stdin",
    "wget --ask-password example.com",
    "ssh-keygen -N '' -f key",
    "unzip -p a.zip notes.txt",
    "PGPASSWORD=$(pass show db) psql",
    "Run pwd before make2",
    "tests pass: 1200 of 1200",
]


@pytest.mark.parametrize("password", ["S3cr3tPw9x", "hunter2", "p@ss!W0rd#1", "letmein"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_password_in_a_command_is_masked_and_nothing_else(command, password):
    masked = secrets.mask(command.replace("§", password))
    assert masked == command.replace("§", secrets.MASK)
    assert secrets.find(masked) == []


@pytest.mark.parametrize("password", ["S3cr3tPw9x", "hunter2", "p@ss!W0rd#1", "48151623"])
@pytest.mark.parametrize("sentence", PROSE)
def test_a_password_in_prose_is_masked_and_nothing_else(sentence, password):
    masked = secrets.mask(sentence.replace("§", password))
    assert masked == sentence.replace("§", secrets.MASK)
    assert secrets.find(masked) == []


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("sshpass -p 'two words; more' ssh box", "two words; more"),
        ('Log in with the password "swordfish".', "swordfish"),
        ("The passphrase is correct-horse-battery-staple.", "correct-horse-battery-staple"),
        ("mysql -u root -p S3cr3tPw9x", "S3cr3tPw9x"),
        ("context: first%0Amysql -p'a%3Bb1'%3B then", "a%3Bb1"),
        (r'context: "sshpass -p \"letmein\" ssh\nbox"', "letmein"),
    ],
)
def test_quotes_phrases_and_the_escapes_of_a_file(text, password):
    assert secrets.mask(text) == text.replace(password, secrets.MASK)


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_passwords_is_no_secret(text):
    assert secrets.find(text) == []


@pytest.mark.parametrize("kind", ["lesson", "decision", "fact"])
def test_harmless_text_is_saved_however_its_file_spells_it(vault, kind):
    for text in HARMLESS:
        entry = vault.remember(text, type=kind, context=text, quote=text).entry
        assert entry.text == text
    with pytest.raises(MemskillError, match="holds a secret"):
        vault.remember("Restart the cache", type=kind, context="redis-cli -a letmein ping")


def test_a_sentence_with_a_password_is_no_candidate_and_is_kept_nowhere(vault, home):
    said = hook("Always log in as root with the password S3cr3tPw9x. Always install packages with pnpm.")
    assert "Always install packages with pnpm" in said
    assert "log in" not in said
    assert "s3cr3tpw9x" not in hook("Thanks, that works!").lower()
    hook_output({"hook_event_name": "Stop", "last_assistant_message": "Done."})
    texts = [entry.text for entry in vault.entries()] + [each["text"] for each in ask("inbox")["proposals"]]
    assert texts == ["Always install packages with pnpm."]
    assert holding(["S3cr3tPw9x"], home, vault.path) == []


def test_a_password_added_by_hand_is_masked_on_recall(vault):
    write(vault.path / "memory/cache.md", "# Zeppelin cache\n\nFlush it with redis-cli -a letmein flushall\n")
    assert f"redis-cli -a {secrets.MASK} flushall" in vault.recall("zeppelin cache").text


def test_under_one_in_a_hundred_real_notes_raise_an_alarm(unpacked):
    notes = [path.read_text(encoding="utf-8") for path in unpacked("til").rglob("*.md")]
    assert len(notes) > 1800
    assert sum(bool(secrets.find(note)) for note in notes) < len(notes) / 100


def test_no_field_of_a_real_entry_raises_an_alarm(shared_data):
    files = shared_data.glob("conversations/*/entries.jsonl")
    rows = [json.loads(line) for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    assert len(rows) > 250
    for row in rows:
        texts = [row["text"], *row["when"], *row["paths"], *row["commands"]]
        for path in ("knowledge-base/a.md", "JOURNAL.md", "memory/a.md"):
            for context in ("; ".join(row["when"]), "\n".join(row["when"])):
                file = MemoryFile(path, None)
                file.add(Entry(id="b1234567", title="A", text=row["text"], context=context, path=path))
                texts.append(file.document.text)
        assert [text for text in texts if secrets.find(text)] == []
