"""No value of a variable is shown or stored, but a plain one."""

import json
import os
import zlib
from pathlib import Path

import pytest

from burr_validate.loading.secrets import Secrets
from burr_validate.support.passwords import without_passwords

SECRET = "zq7Xk2vR9mWp4Ld8Tn3Bc6Hy"
PIECES = [SECRET[at : at + 8].lower() for at in range(len(SECRET) - 7)]

APP = """
    import os
    from burr.core import ApplicationBuilder, action, when
    $GETTING

    @action(reads=[], writes=["token", "mode"])
    def ask(state, token: str, mode: str):
        return state.update(token=token, mode=mode)

    @action(reads=["credits", "firings"], writes=["left"])
    def look_up(state, member):
        return state.update(left=state["credits"][member] + state["firings"], **{KEY: 1})

    is_owner = when(token=KEY, mode=os.environ["KILN_MODE"])
    builder = ApplicationBuilder().with_actions(ask, look_up=look_up.bind(member=KEY[2:]))
    builder = builder.with_transitions(("ask", "look_up", is_owner), ("ask", "ask"))
    builder = builder.with_entrypoint("ask").with_state(credits={KEY.upper(): 5})
"""
GETTING = {
    "shell": "KEY = os.environ.pop('STUDIO')",
    "load_dotenv": "import dotenv; dotenv.load_dotenv('conf/prod.cfg'); KEY = os.environ['STUDIO']",
    "by hand": "KEY = open('conf/.env.local').read().split('=')[1].strip()",
}


def leaks(text):
    return any(piece in text.lower() for piece in PIECES)


@pytest.mark.slow
@pytest.mark.parametrize("way", GETTING)
def test_nothing_that_the_command_leaves_holds_a_secret(project, monkeypatch, way):
    monkeypatch.setenv("KILN_MODE", "slow-cooling")
    if way == "shell":
        monkeypatch.setenv("STUDIO", SECRET)
    app = APP.replace("$GETTING", GETTING[way])
    project.write(dict.fromkeys(["conf/prod.cfg", "conf/.env.local"], f"STUDIO={SECRET}\n"))
    project.write({"app.py": app, "fails.py": app + "    raise ValueError('odd key ' + KEY[:-3])"})

    commands = [f"check --format {name}" for name in ("text", "json", "sarif", "github")]
    commands += ["snapshot app.py", "contract app.py", "draw app.py -o a.dot"]
    commands += ["check app.py --write-baseline known.json"]
    shown = {command: "".join(project.run(*command.split())[1:]) for command in commands}
    shown |= {name: Path(name).read_text() for name in ("a.dot", "known.json")}
    for file in Path(os.environ["BURR_VALIDATE_CACHE_DIR"]).glob("*/" + "?" * 32):
        shown[file] = zlib.decompress(file.read_bytes()).decode()

    assert [name for name, text in shown.items() if leaks(text)] == []
    assert "odd key $STUDIO" in shown[commands[0]] and "slow-cooling" in shown["a.dot"]


@pytest.mark.parametrize(
    "name, value, text, shown",
    [
        ("MODE", "strict", "mode='strict'", None),
        ("MODEL", "claude-3-5-sonnet-20241022", "`claude-3-5-sonnet-20241022` is unknown", None),
        ("AUTH_MODE", "oauth", "mode='oauth'", None),
        ("MAX_TOKENS", "4096", "limit=4096", None),
        ("BUDGET", "2000000", "limit=2000000", None),
        ("PWD", os.getcwd(), f"{os.getcwd()}/app.py", None),
        ("STATE_KEY", "messages", "`messages` is unset", None),
        ("TITLE", "Mend the checkpointer of the review graph", "it has no checkpointer", None),
        ("DB_PASSWORD", "sunshine", "bad login 'sunshine'", "bad login '$DB_PASSWORD'"),
        ("DB_PASS", "hunter2", "user:hunter2@db", "user:$DB_PASS@db"),
        ("DOOR_PIN", "4821", "pin=4821", "pin=$DOOR_PIN"),
        ("ACCOUNT", "730335512764", "id=730335512764", "id=$ACCOUNT"),
        ("DB", "postgresql://me:p%40ss-word@db/runs", "postgresql: p@ss-word", "postgresql: $DB"),
        ("HOOK", f"https://chat.test/{SECRET}", f"url /{SECRET[:14]}...", "url /$HOOK..."),
        ("PEM", f"-- a --\n{SECRET}\n-- b --", f"a {SECRET} b", "a $PEM b"),
        ("ODD", 'x"y\\z!', '{"a": "x\\"y\\\\z!"}', '{"a": "$ODD"}'),
    ],
)
def test_which_values_are_hidden(name, value, text, shown):
    secrets = Secrets({}, [(name, value)], source="state['messages']")

    assert secrets.in_report(text, "message") == (shown or text)


def test_a_document_stays_json():
    secrets = Secrets({}, [("ACCOUNT", "730335512764"), ("KEY", SECRET)])

    hidden = secrets.in_report(json.dumps({"id": 730335512764, SECRET: [1]}), "document")

    assert json.loads(hidden) == {"id": "$ACCOUNT", "$KEY": [1]}


ADDRESSES = [
    "postgresql:/reader:{}@127.0.0.1:$PORT/runs",
    "postgresql//reader:{}@127.0.0.1:$PORT/runs",
    "postgresql:reader:{}@127.0.0.1:$PORT/runs",
    "postgres ://reader:{}@127.0.0.1:$PORT/runs",
    "reader:{}@127.0.0.1:$PORT/runs",
    "postgresql:/reader:{}/127.0.0.1/runs",
    "postgresql:/reader:ab/{}@127.0.0.1:$PORT/runs",
    "host=127.0.0.1 port=$PORT password={}",
]


@pytest.mark.slow
@pytest.mark.parametrize("address", ADDRESSES)
def test_a_mistyped_address_does_not_show_its_password(project, dead_port, address):
    project.write({"app.py": "$STEPS\napp = $GOOD.build()"})
    address = address.format(SECRET).replace("$PORT", str(dead_port))

    for arguments in (["--saved", address], [f"--save={address}"], ["app.py", address]):
        run = project.run("check", *arguments)
        assert run.code == 2 and not leaks(run.out + run.err), arguments


@pytest.mark.parametrize("address", ["runs.db", "postgresql://db:5432/runs", "app.py:make"])
def test_an_address_with_no_password_is_shown_whole(address):
    assert without_passwords(address, address) == address
