"""Every key here is invented, and built by concatenation so that no scanner takes it for real."""

import pytest

from hippocampus.privacy.secrets import REDACTED, find, redact

TAIL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
KEYS = [
    *(start + TAIL for start in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "hf_", "glpat-")),
    *(start + TAIL for start in ("xoxb-12-", "AIza", "github_pat_", "123456789:AA")),
    "AKIA" + "Q7" * 8,
    ".".join(["eyJ" + TAIL, TAIL, TAIL]),
    "4111 " + "1111 1111 1111",
    "5555-5555-" + "5555-4444",
    "3782 822463 " + "10005",
    ", ".join(["zoo"] * 11 + ["wrong"]),
    "legal winner thank year wave sausage " + "worth useful legal winner thank yellow",
]
STATED = [
    ("My wifi password is {}.", "tangerine-Otter-88"),
    ("my password is {}", "sunshine"),
    ("my password is {}", "amazing"),
    ("The passphrase is {}.", "correct horse battery staple"),
    ("The password for the router is {}, write it down.", "hunter2"),
    ("The password for my Gmail account is {}", "Blue!Horse"),
    ("The password I use for the bank is {}.", "Tr0ub4dor&3"),
    ("I changed my password to {} yesterday.", "Winter2026!"),
    ("I set the password to {}.", "marmalade"),
    ("My password's {}", "hunter2"),
    ("My password is: {}", "swordfish"),
    ("Password: {}", "swordfish"),
    ("**Password:** {}", "hunter2x"),
    ("Password:\n{}", "hunter2x"),
    ('The password is "{}".', "open sesame"),
    ("My password is {}", "$ecret99x"),
    ("My password is {}", "*Starry77"),
    ("Log in with username bob and password {}.", "hunter2"),
    ("user: bob, pass: {}", "hunter2"),
    ("{} is my password.", "hunter2"),
    ("Use {} as the wifi password.", "Otter-88x"),
    ("My PIN is {}.", "4821"),
    ("The PIN for my card is {}", "4821"),
    ("pin {}", "4821"),
    ("The door code is {}.", "7731"),
    ("The code for the safe is {}.", "12-44-31"),
    ("The CVV is {}.", "737"),
    ("My API key is {}", "9f8e7d6c5b4a39281706"),
    ("Here is the token: {}", "9f8e7d6c5b4a39281706"),
    ("export SHED_TOKEN={}, and my shed is green.", "fake-7f3a9c1e5b"),
    ("AWS_SECRET_ACCESS_KEY={}", "wJalr/K7MDENG+bPxRfiCY"),
    ("DB_PASSWORD='{}'", "two words"),
    ('{{"api_key": "{}"}}', "abcdefgh"),
    ("postgres://app:{}@db.example/orders", "Zq7vLm2pXw"),
    ("redis://:{}@cache.example", "p@ss-w0rd"),
    ("https://{}@git.example/repo.git", "9f8e7d6c5b4a39281706aa"),
    ("https://api.example/v1?access_token={}&page=2", "9f8e7d6c5b"),
    ("Authorization: Bearer {}", "9f8e7d6c5b4a"),
    ("curl -u bob:{} https://api.example", "hunter2"),
    ("mysql -u root -p{} shop", "hunter2"),
    ("Mein Passwort ist {}.", "Sonnenblume"),
    ("Mein WLAN-Passwort lautet {}", "Igel-77x"),
    ("Mi contraseña es {}", "girasol9"),
    ("Mon mot de passe est {}", "tournesol9"),
    ("Мой пароль {}", "qwerty123"),
    ("我的密码是{}", "abc12345"),
]
ORDINARY = """\
The bug came in with commit 9fceb02d0ae598e95dc970b74767f19372d61af8.
The order id is 550e8400-e29b-41d4-a716-446655440000.
sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
My tracking number is 4111111111111112 and my phone is +44 7700 900123.
My password manager is Bitwarden.
My password manager is 1Password.
I keep my password in 1Password.
I forgot my password again.
My password is too short.
My password is stored in Bitwarden.
My password is expired.
The password is wrong.
The password is required for every login.
The password was changed last week.
The password is at least 12 characters.
The password is 12 characters long.
The password is probably fine.
My password is pretty weak.
The password is saved somewhere safe.
The password is case-sensitive.
The password was compromised.
The password is visible on screen.
I need a password to log in.
Send the password to Maria.
I gave the wifi password to Tom.
The password reset email never came.
The password for the wifi is on the fridge.
What is the password for the router?
Password: required
The secret is patience.
The secret to good bread is time.
The secret is "low and slow".
My secret: I love karaoke.
Keep it secret: Anna is pregnant.
Our Secret Santa is on Friday.
We read The Secret 2 times.
The token is valid for 30 days.
The token limit is 4096.
The token is ERC-20.
The token is JWT-based.
It was a token of thanks.
Set max_tokens=4096 in the request.
token = response.json()
password = os.environ["DB_PASSWORD"]
export API_KEY=$MY_KEY
api_key: <your key here>
The key is consistency.
The spare key is with Runa.
The song is in the key of D minor.
My API key is in the vault.
The API key is missing.
My SSH key is ed25519.
PRIMARY_KEY=user_id
Pin the version to 3.11.
Please pin numpy==2.0 in the lock file.
We pin python3.11 for now.
The pin is bent.
Connect pin 13 to the LED.
I dropped a pin at 221B Baker Street.
The zip code is 90210.
The error code is 4031.
See https://example.org:8080/a@b and ssh://git@example.org/repo.
Run pwd to see the folder.
pwd is /home/anna/project2
I use sk-learn and task-management-software-for-teams.
Mein Passwort ist zu kurz.
Mein Passwort ist abgelaufen.
Mi contraseña es muy larga.
Buy apple, banana, bread, butter, cheese, coffee, garlic, lemon, onion, pepper, salt, sugar, tomato.
""".splitlines()


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_a_secret_is_known_by_its_form_alone(key):
    assert redact(f"I got {key} from them.") == f"I got {REDACTED} from them."


@pytest.mark.parametrize(("sentence", "secret"), STATED)
def test_a_stated_secret_goes_and_the_rest_of_its_sentence_stays(sentence, secret):
    redacted = redact(sentence.format(secret))

    assert redacted == sentence.format(REDACTED)
    assert find(redacted) == []


@pytest.mark.parametrize("sentence", ORDINARY)
def test_ordinary_words_hashes_and_ids_are_kept(sentence):
    assert redact(sentence) == sentence


@pytest.mark.parametrize("end", ["\n-----END OPENSSH PRIVATE " + "KEY-----", ""])
def test_a_private_key_goes_whole_even_without_its_end(end):
    key = "-----BEGIN OPENSSH PRIVATE " + f"KEY-----\n{TAIL}\n{TAIL}{end}"

    assert redact(f"Here:\n{key}\nI keep bees.") == f"Here:\n{REDACTED}\nI keep bees."


def test_a_numbered_seed_phrase_goes():
    phrase = "\n".join(f"{n}. {word}" for n, word in enumerate(KEYS[-1].split(), 1))

    assert redact(phrase) == f"1. {REDACTED}"


def test_the_agents_echo_of_a_secret_reaches_no_file(ws):
    ws.chat("My password is marmalade. I keep bees.", "> Noted: marmalade it is.")

    assert ws.holding("bees")
    assert ws.holding("marmalade") == []


@pytest.mark.parametrize("answer", ["marmalade", "It's marmalade", "sure, marmalade77", "7-4821-9"])
def test_a_bare_answer_to_a_request_for_a_password_reaches_no_file(ws, answer):
    secret = answer.split()[-1]
    ws.chat("> What's the password? I need it to log in.", answer, f"> Trying {secret} now.")

    assert ws.holding("Trying")
    assert ws.holding(secret) == []


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which password manager do you use?", "Bitwarden"),
        ("What's the secret to your bread?", "Patience"),
        ("Shall I pin that message?", "Absolutely"),
        ("Your password was reset. Where do you live?", "Tallinn"),
        ("What's the password?", "I forgot"),
    ],
)
def test_an_answer_to_another_question_is_kept(ws, question, answer):
    ws.chat(f"> {question}", answer)

    assert ws.holding(answer)
