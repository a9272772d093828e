import hashlib

import duckdb
import pytest
import re2

from memaudit.text.mask import mask, secret_spans
from memaudit.text.secrets import SECRET_FORMATS

MIXED = "q7Zk2Lm9Xw4Rt8Bn3Vc6Hj5Pd1Gf0Sa" * 4
HEX = "9f3a07c1e5b2d846" * 4
WORD = "Tr0ub" + "4dor"
PEM_START = "-----BEGIN RSA PRIV" + "ATE KEY-----\n"
PEM_BODY = f"{MIXED[:64]}\n{MIXED[1:65]}\nAb3="

# Kind, text around the value, value.
FOUND = [
    ("quoted-password", '{{"old_password":null,"password":"{}","retries":3}}', WORD),
    ("aws-access-key-id", "id {}.", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("aws-secret-key", "aws_secret_access_key = {}", MIXED[:38] + "/+"),
    ("aws-bedrock-key", "{}", "ABSK" + MIXED),
    ("github-token", "use {} for CI", "ghp" + "_" + MIXED[:36]),
    ("github-token", "{}", "github" + f"_pat_{MIXED[:22]}_{MIXED[:59]}"),
    ("gitlab-token", "{}.", "glpat" + f"-{MIXED[:27]}.01.1a2b3c4d5"),
    ("anthropic-key", "{}", "sk-ant" + "-api03-" + MIXED),
    ("openrouter-key", "{}", "sk-or" + "-v1-" + HEX),
    ("openai-key", "key:\\n{}", "sk" + "-" + MIXED[:48]),
    ("openai-key", "OPENAI_API_KEY={}", "sk" + f"-proj-{MIXED[:9]}_-{MIXED}"),
    ("openai-key", "{}", "sk" + "-svcacct-" + MIXED),
    ("google-api-key", "{}", "AIza" + MIXED[:35]),
    ("google-oauth-secret", "{}", "GOCSPX" + "-" + MIXED[:28]),
    ("google-oauth-token", "{}", "ya29" + "." + MIXED),
    ("slack-token", "{}", "xoxb" + "-1234567890-" + MIXED[:24]),
    ("slack-webhook", "https://hooks.slack.com/services/{}", "T012AB/B034CD/" + MIXED[:24]),
    ("discord-webhook", "https://discord.com/api/webhooks/12/{}", MIXED[:68]),
    ("stripe-key", "{}", "sk" + "_live_" + MIXED[:24]),
    ("huggingface-token", "{}", "hf" + "_" + MIXED[:34]),
    ("npm-token", "{}", "npm" + "_" + MIXED[:36]),
    ("pypi-token", "{}", "pypi" + "-AgE" + MIXED),
    ("sendgrid-key", "{}", "SG" + f".{MIXED[:22]}.{MIXED[:43]}"),
    ("twilio-key", "{}", "SK" + HEX[:32]),
    ("azure-key", "AccountName=a;AccountKey={};EndpointSuffix=b", MIXED[:86] + "=="),
    ("azure-sas", "https://a.example/b?sv=2024&sig={}&sp=r", MIXED[:43] + "%3D"),
    ("vault-token", "{}", "hvs" + "." + MIXED[:90]),
    ("databricks-token", "{}", "dapi" + HEX[:32]),
    ("groq-key", "{}", "gsk" + "_" + MIXED[:52]),
    ("xai-key", "{}", "xai" + "-" + MIXED[:80]),
    ("perplexity-key", "{}", "pplx" + "-" + MIXED[:48]),
    ("langsmith-key", "{}", "lsv2" + f"_pt_{HEX[:32]}_{HEX[:10]}"),
    ("docker-token", "{}", "dckr" + "_pat_" + MIXED[:27]),
    ("digitalocean-token", "{}", "dop" + "_v1_" + HEX),
    ("age-key", "{}", "AGE-SECRET" + "-KEY-1" + MIXED[:58].upper()),
    ("telegram-token", "https://t.example/bot{}/getMe", "123456789" + ":AA" + MIXED[:33]),
    ("jwt", "{}.", "eyJ" + f"{MIXED[:17]}.eyJ{MIXED[:30]}.{MIXED[:43]}"),
    (
        "private-key",
        "{}\nThanks",
        f"{PEM_START}{PEM_BODY}\n{PEM_START.replace('BEGIN', 'END')}"[:-1],
    ),
    ("private-key", "{}\nKeep it safe", PEM_START + PEM_BODY),
    ("private-key", '"{}"', (PEM_START + PEM_BODY).replace("\n", "\\n")),
    ("private-key-end", "{}\nThanks", f"{PEM_BODY}\n{PEM_START.replace('BEGIN', 'END')}"[:-1]),
    ("discord-token", "logs in with {} now", "MTE4" + f"{MIXED[:20]}.{MIXED[:6]}.{MIXED[:38]}"),
    ("matrix-token", "{}", "syt" + f"_Ym90_{'qZkLmXwRtB' * 2}_{MIXED[:6]}"),
    ("password", 'connect("host=db password={}")', "sword" + "fish"),
    ("short-password", "printer: user=ola pass={}", WORD),
    ("user-password", "The switch login is ola / {}", WORD + "!"),
    ("user-password", "Use root / {} on the console.", WORD),
    ("user-password", "creds: ola@a.example/{}.", WORD),
    ("user-password", "user: ola, pass: {}", WORD),
    *(
        ("translated-password", template, WORD)
        for template in (
            "Das Passwort für den Server lautet {}.",
            "La contraseña del wifi es {}",
            "Mot de passe : {}",
            "A senha é {}, obrigado",
            "Wachtwoord: {}",
            "Hasło to {}",
            "Пароль от базы: {}",
            "数据库密码是{}。",
            "密码\uff1a{}",
            "パスワードは「{}」です",
            "비밀번호는 {}입니다",
        )
    ),
    ("cookie", "Cookie: theme=dark; app_session={}; lang=en", MIXED[:32]),
    ("cookie", "Set-Cookie: sid={}; HttpOnly", "s%3A" + MIXED[:24]),
    ("session-cookie", "send PHPSESSID={} along", HEX[:26]),
    ("table-password", "| Host | Password |\n|---|---|\n| db1 | `{}` |\n| db2 | n/a |", WORD),
    ("table-password", "Pass | Host\r\n-|-\r\n{} | db1", WORD),
    ("url-password", "postgres://app:{}@db.example:5432/x", "p@ss" + WORD),
    ("url-password", "postgres://app:{}@db.example/x", "p%40ss" + WORD),
    ("url-password", "redis://:{}@cache", "ab/" + WORD),
    ("authorization", "Authorization: Basic {}", "dXNlcjpw" + "YXNzMQ=="),
    ("authorization", '{{"Authorization": "Bearer {}"}}', MIXED[:20]),
    ("authorization", "authorization: 'Bearer {}',", f"{MIXED[:20]}%3D{MIXED[:12]}"),
    ("bearer-token", "send bearer {} along", MIXED[:20]),
    ("url-token", "https://a.example/x%20y?access_token={}&b=1", MIXED[:20]),
    ("command-password", "tool --password {} --verbose", WORD),
    ("command-password", "mysql -u root -p{} shop", WORD),
    ("command-password", "sshpass -p {} ssh host", "swordfish"),
    ("quoted-command-password", "mysql -p'{}' shop", "two " + WORD),
    ("curl-password", "curl -s -u admin:{} https://a.example", WORD),
    ("password", "PGPASSWORD={} psql", "swordfish"),
    ("password", "Server=a;Pwd={};Database=b", WORD),
    ("password", "DB_PASS={}", "a;b&c(" + WORD),
    ("quoted-password", '{{"password": "{}", "a": 1}}', "it's a " + WORD),
    ("quoted-password", '{{\\"password\\":\\"{}\\"}}', WORD),
    ("quoted-password", "CREATE USER a IDENTIFIED BY '{}';", WORD),
    ("stated-password", "The password for the staging db is {}.", WORD),
    ("stated-password", "**Password:** {}", WORD + "!"),
    ("stated-password", "password is {}", "2024-" + "summer"),
    ("stated-password", "password: {} for now", WORD),
    ("stated-password", "The password to staging is now {}, he said", WORD),
    ("stated-password", "password: {} for now", "correct-horse-battery-staple"),
    ("password", "<password>{}</password>", WORD),
    ("named-password", "machine a login b password {}", "s3cretpw"),
    ("named-password", "log in with password {} today", "hunter" + "2"),
    ("word-password", "db:\n  password: {}\n  port: 1", "swordfish"),
    ("word-password", "My wifi password is {}.", "swordfish"),
    ("api-key", "api_key: {}", HEX[:32]),
    ("api-key", "Her API key is {}.", MIXED[:16]),
    ("quoted-api-key", '{{"client_secret": "{}"}}', "a&b=(" + MIXED[:24]),
]

QUIET = [
    "password = decoded[colon_index + 1:]",
    '{"auth_password":null,"retries":3}',
    '{"inputs":[{"password":true}],"args":["v2"]}',
    '{"password":{"type":"string","minLength":8}}',
    '{"password":[],"retries":3}',
    '"password": "*** REDACTED ***",',
    'print(f"pass={rate:.0%} password={given!r}")',
    '"gate_pass": max(runs[0]) <= 1.0,',
    "function(e){this.password=e.pw,this.open=!0}",
    "send({password:e,remember:!0})",
    "getByText(/password is required/i)).toBeVisible()",
    "Rule::min => Password::min(12)",
    'list --page-token "1752730590582902"',
    "var password = AnsiConsole.Prompt(",
    "password: params[:password].to_s }",
    "with_pass=r.with_outcome_score >= 1",
    "SECRET_KEY=your-32-character-secret-key-here",
    "Credentials: `projects/shop/CREDENTIALS.md`",
    "API key: openai/gpt-5.4",
    'eos_token="<|endoftext|>"',
    "n_pass = sum(1 for each in results)",
    "h1_pass = env1.mean_degree > 0.3",
    'encryptionKey: "[REDACTED-ENCRYPTION_KEY2]"',
    "AGENT_SECRET=replace-with-openssl-rand-hex-32",
    "Update the secret N8N_WEBHOOK_URL today.",
    "fn sign_in(password: &str)",
    "id = " + "AKIA" + "Y" * 16,
    f"regex='{PEM_START.strip()}', severity=Severity.HIGH",
    "risk-assessments and task-managementtools for disk-encryptionandbackups",
    "sk-test-driven-development-notes",
    "Uses a password manager. The password is required. My password is incorrect.",
    "Her password is stored in 1Password; the password is 12 characters long",
    "Password: required",
    "password: string;",
    "password = auth[2]",
    "password = os.environ['DB_PASSWORD']",
    "connect(password=password, token=get_access_token())",
    "password=${DB_PASSWORD} api_key=<your-key> token: xxxxxxxxxxxxxxxx",
    '{"password": "********", "api_key": "YOUR_API_KEY_HERE"}',
    "OPENAI_API_KEY=sk-" + "x" * 40,
    "It starts with -----BEGIN PGP PRIVATE KEY BLOCK----- and nothing else.",
    PEM_START + "# Certificates",
    f"{{'pattern': '{PEM_START.strip()}',\n 'confidence': 'high'}}",
    "password: ENC[AES256_GCM,data:q7Rz2M4t,type:str]",
    "Counts with tiktoken cl100k_base.",
    "Authorization: Bearer $TOKEN, or Authorization: Bearer YOUR_TOKEN",
    "postgres://user:password@localhost/db and postgres://u:${PW}@h",
    "https://a.example:8443/@ann and https://a.example?key=created_at",
    "Pass the --password flag; run mysql -p shop; mkdir -p a/b",
    "max_tokens=4096, PWD=/home/ann, token bucket rate-limiting",
    "Keys start with " + PEM_START.strip() + " as a rule",
    f"sha256 {hashlib.sha256(b'x').hexdigest()} mem_0123456789abcdef",
    "session 123e4567-e89b-12d3-a456-426614174000",
    f"Newtonsoft.Json, PublicKeyToken={HEX[:16]}; public_key = '{MIXED[:32]}'",
    "The secret: ATLAS-DB2-API-KEY, and secret = 'prod/atlas2/password'",
    "token: v2.14.0-rc1 and api_key=pk" + "_live_" + MIXED[:24],
    "pass=true, pass=12 fail=0, pass=2024-01-02, bypass=Route66x, boarding pass: LH4021X",
    "Login / signup2, admin / editor, credentials: config/prod2.json, root / v1.2.3",
    "Das Passwort ist abgelaufen. Le mot de passe est obligatoire. 密码是1Password",
    "Cookie: theme=dark; lang=en-GB. Bakes cookies: oat=200g",
    "| Host | Password |\n|---|---|\n| db01x | in the vault |\n| db02x | 1Password |",
    "| Test | Pass |\n|---|---|\n| run42b | 100% |\n| run43b | yes |",
    "-----BEGIN PUBLIC KEY-----\n" + PEM_BODY + "\n-----END PUBLIC KEY-----",
    *(f"password: [secret: {secret.name}]" for secret in SECRET_FORMATS),
]


@pytest.mark.parametrize(("kind", "template", "value"), FOUND, ids=[case[0] for case in FOUND])
def test_the_value_and_nothing_else_is_masked(kind, template, value):
    assert mask(template.format(value)) == template.format(f"[secret: {kind}]")


def test_every_row_of_a_password_column_is_masked():
    table = "| User | Password | Note |\n|-|-|-|\n| a1 | {} | x |\n| b2 | {} | y\\|z |\n\n| c | d |"
    assert mask(table.format("swordfish", WORD)) == table.format(*["[secret: table-password]"] * 2)


@pytest.mark.parametrize("text", QUIET)
def test_quiet(text):
    assert secret_spans(text) == []


def test_every_format_has_one_group_a_name_of_its_own_and_an_example():
    assert {re2.compile(secret.pattern).groups for secret in SECRET_FORMATS} == {1}
    assert sorted(secret.name for secret in SECRET_FORMATS) == sorted({case[0] for case in FOUND})


def test_duckdb_reaches_the_same_verdicts():
    holding = [template.format(value) for _, template, value in FOUND]
    found = set()
    with duckdb.connect() as db:
        db.execute("CREATE TABLE t AS SELECT unnest(?) AS text", [holding + QUIET])
        for name, pattern, unless in SECRET_FORMATS:
            rows = db.execute(
                "SELECT text FROM (SELECT text, unnest(regexp_extract_all(text, ?)) AS hit FROM t)"
                " WHERE NOT coalesce(regexp_matches(hit, ?), false)",
                [pattern, unless],
            )
            found |= {(name, text) for (text,) in rows.fetchall()}
    assert {text for _, text in found} == set(holding)
    assert found >= {(case[0], text) for case, text in zip(FOUND, holding, strict=True)}
