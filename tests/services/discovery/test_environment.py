import base64

import pytest

from tests.services.discovery.support import FASTAPI, FLASK, plan


def app(settings, **others):
    return {"main.py": "import config" + FASTAPI, "config.py": settings, **others}


def test_nearer_files_win_and_may_refer_to_farther_ones(tmp_path):
    files = {
        ".env": "HOST=shop\nA=top\nPATH=/nowhere",
        "backend/requirements.txt": "",
        "backend/main.py": FASTAPI,
        "backend/.env": "export A='near'\nURL=http://${HOST}/${NOT_SET_ANYWHERE:-home}",
        ".env.example": "UNUSED=1",
    }
    assert plan(tmp_path, files).env == {"HOST": "shop", "A": "near", "URL": "http://shop/home"}


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / ".env").write_bytes('\ufeffA=1\r\n\r\nB="é x" # note\r\n'.encode())
    assert plan(tmp_path, {"main.py": FASTAPI}).env == {"A": "1", "B": "é x"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"A=1\n\nSECRET='hunter2\n", "line 3, is not a setting"),
        (b"A: hunter2\n", "line 1, is not a setting"),
        ("A=hunter2".encode("utf-16"), "not UTF-8"),
        (b"A=x\n" + b"A=${A}${A}\n" * 40, "over 100000 characters"),
    ],
)
def test_a_broken_env_file_is_named_and_never_quoted(tmp_path, content, cause):
    (tmp_path / ".env").write_bytes(content)
    refusal = plan(tmp_path, {"main.py": FASTAPI}).refusal
    assert cause in refusal
    assert "hunter2" not in refusal


def test_the_example_stands_in_for_a_missing_env_file(tmp_path):
    example = "Copy this file first!\nMODE=dev\nEMPTY=\nSECRET_KEY=<your key>"
    env = plan(tmp_path, app("", **{".env.example": example})).env
    assert env.keys() == {"MODE", "SECRET_KEY"}
    assert len(env["SECRET_KEY"]) == 64


def test_required_fields_get_values_of_their_type(tmp_path):
    settings = """
    from pydantic_settings import BaseSettings
    class Mail(BaseModel):
        sender: EmailStr
    class Base(BaseSettings):
        workers: int
    class Settings(Base):
        model_config = {"env_prefix": "SHOP_", "env_nested_delimiter": "__"}
        mode: Literal["dev", "prod"]
        origins: list[str]
        strict: bool
        signing: str = Field(..., alias="JWT_SECRET")
        fernet_key: str
        mail: Mail
        optional: str | None = None
        titled: str = "Shop"
    cipher = Fernet(Settings().fernet_key)
    """
    env = plan(tmp_path, app(settings)).env
    assert env["SHOP_WORKERS"].isdigit()
    assert (env["SHOP_MODE"], env["SHOP_ORIGINS"], env["SHOP_STRICT"]) == ("dev", "[]", "false")
    assert len(env["JWT_SECRET"]) == 64
    assert len(base64.urlsafe_b64decode(env["SHOP_FERNET_KEY"])) == 32
    assert "@" in env["SHOP_MAIL__SENDER"]
    assert not {"SHOP_OPTIONAL", "SHOP_TITLED"} & env.keys()


def test_only_what_the_code_cannot_do_without_is_filled(tmp_path):
    settings = """
    import os, environ
    from decouple import config
    env = environ.Env(VERBOSE=(bool, False))
    A = os.environ["NEEDED"]
    B = int(os.getenv("LIMIT"))
    C = env.bool("FLAG")
    D = config("SIZE", cast=int)
    E = os.getenv("SECRET_KEY")
    F = os.getenv("CHECKED")
    if not F:
        raise RuntimeError("set it")
    G = os.getenv("JWT_SECRET") or "development"
    H = bool(os.environ.get("DEBUG"))
    I = env("VERBOSE"), env("NAMED", default="x")
    if "RDS_HOSTNAME" in os.environ:
        J = os.environ["RDS_PASSWORD"]
    try:
        K = os.environ["MAYBE"]
    except KeyError:
        K = None
    L = os.getenv("QUOTAS")
    M = L.split(",") if isinstance(L, str) else None
    def wipe():
        if not os.getenv("ALLOW_WIPE"):
            raise PermissionError
    def middleware(environ, start_response):
        return environ["PATH_INFO"]
    """
    env = plan(tmp_path, app(settings)).env
    assert env.keys() == {"NEEDED", "LIMIT", "FLAG", "SIZE", "SECRET_KEY", "CHECKED"}
    assert env["LIMIT"].isdigit() and env["SIZE"].isdigit()


def test_a_placeholder_password_is_replaced_only_if_the_code_refuses_it(tmp_path):
    files = app("", **{".env": "ADMIN_USER=root\nADMIN_PASSWORD=changeme"})
    assert plan(tmp_path, files).credentials[0].password == "changeme"
    found = plan(tmp_path, {"config.py": "assert password != 'changeme'"})
    (admin,) = found.credentials
    assert (admin.username, admin.admin) == ("root", True)
    assert admin.password == found.env["ADMIN_PASSWORD"] != "changeme"
    assert admin.password in found.files[".env"]


def test_compose_supplies_only_what_the_code_lacks(tmp_path):
    compose = """
    x-shared: &shared
      REGION: ${ZONE:-north}
    services:
      web:
        build: {context: .}
        env_file: [{path: web.env}]
        environment:
          <<: *shared
          MODE: production
          UNREAD: no
    """
    settings = "import os\nA = os.environ['REGION'], os.environ['TEAM'], os.getenv('MODE', 'dev')"
    files = app(settings, **{"compose.yaml": compose, "web.env": "TEAM=blue"})
    assert plan(tmp_path, files).env == {"REGION": "north", "TEAM": "blue"}


def test_a_broken_compose_file_is_said_to_be_unread(tmp_path):
    found = plan(tmp_path, app("", **{"compose.yml": "services:\n\tweb: ["}))
    assert found.refusal is None
    assert ("compose", "not valid YAML at line 2") in [
        (d.topic, d.evidence) for d in found.decisions
    ]


def test_settings_override_everything_and_may_refer_to_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "s3cret")
    toml = """
    [services.any-name]
    env = { A = "${A}+", B = 5 }
    logins = [{ username = "ann", password = "${FROM_SHELL}" }]
    """
    found = plan(tmp_path, {"main.py": FASTAPI, ".env": "A=1", "vinv.toml": toml})
    assert found.env == {"A": "1+", "B": "5"}
    assert found.credentials[0].password == "s3cret"
    monkeypatch.delenv("FROM_SHELL")
    assert "FROM_SHELL, which is not set" in plan(tmp_path).refusal


def test_an_api_key_becomes_a_credential_and_other_systems_passwords_do_not(tmp_path):
    env = "API_KEY=k-123456\nPGADMIN_DEFAULT_EMAIL=a@b.c\nPGADMIN_DEFAULT_PASSWORD=x"
    files = {"app.py": FLASK + "request.headers['X-Api-Key']", ".env": env}
    assert [each.headers for each in plan(tmp_path, files).credentials] == [
        {"X-Api-Key": "k-123456"}
    ]


@pytest.mark.parametrize(
    ("fallback", "given"),
    [("None", "{root}/contrib/shop-dev.cfg"), ("'own.cfg'", None)],
)
def test_an_images_settings_file_is_taken_from_the_repos_samples(tmp_path, fallback, given):
    others = {
        "Dockerfile": "ENV SHOP_SETTINGS /config/shop.cfg",
        "contrib/shop.sample.cfg": "",
        "contrib/shop-dev.cfg": "",
    }
    settings = f"import os\nload(os.environ.get('SHOP_SETTINGS', {fallback}))"
    assert plan(tmp_path, app(settings, **others)).env.get("SHOP_SETTINGS") == given


def test_a_placeholder_is_replaced_where_any_variable_may_override_a_setting(tmp_path):
    settings = """
    import os
    config = dict(SECRET_KEY="CHANGE ME", SITE_NAME="change me")
    for key in config:
        if key in os.environ:
            config[key] = os.environ[key]
    """
    env = plan(tmp_path, app(settings)).env
    assert len(env["SECRET_KEY"]) == 64 and "SITE_NAME" not in env


def test_an_optional_set_of_settings_is_not_given_in_part(tmp_path):
    settings = """
    from pydantic_settings import BaseSettings
    class Settings(BaseSettings):
        ALERT_TO: str | None = None
        ALERT_LOGIN: str | None = None
        SIGNING_KEY: str | None = None
        def check(self):
            if len({self.ALERT_TO, self.ALERT_LOGIN}) > 1:
                self.ALERT_TO.split(",")
                if self.ALERT_LOGIN is None or self.SIGNING_KEY is None:
                    raise ValueError
            if serving():
                self.SIGNING_KEY.encode()
    """
    found = plan(tmp_path, {"main.py": FASTAPI + "import config", "config.py": settings})
    assert set(found.env) == {"SIGNING_KEY"}


@pytest.mark.parametrize(
    ("code", "given"),
    [
        ("SECRET_KEY = ''\napp.config.from_envvar('POST_SETTINGS')", {"POST_SETTINGS"}),
        ("app.config.from_prefixed_env()", {"FLASK_SECRET_KEY"}),
        ("app.config['SECRET_KEY'] = 'dev'\napp.config.from_envvar('POST_SETTINGS')", set()),
        ("SECRET_KEY = ''", set()),
    ],
)
def test_flask_gets_a_key_only_where_it_lacks_one_and_takes_one(tmp_path, code, given):
    found = plan(tmp_path, {"app.py": FLASK + code})
    assert set(found.env) - {"FLASK_APP"} == given
    assert any("SECRET_KEY" in text for text in found.files.values()) == ("POST_SETTINGS" in given)
