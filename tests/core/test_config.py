import threading
from contextlib import closing

import pytest

from thurbox.config.files import Config
from thurbox.config.paths import Paths
from thurbox.errors import ConfigError
from thurbox.ops.setup.doctor import diagnose


def settings(tmp_path, content):
    (tmp_path / "settings.toml").write_bytes(content)
    return Config(tmp_path).settings


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "settings",
            "admin = true\n\nreap_after = 3\n",
            ":3: reap_after: unknown key; did you mean reap_after_secs?",
        ),
        ("settings", "trashDays = 3", ":1: trashDays: unknown key; did you mean trash_days?"),
        ("settings", "bell = false", ":1: bell: unknown key; it belongs under [notifications]"),
        (
            "settings",
            "[notifications]\nadmin = true",
            ":2: notifications.admin: unknown key; move it to the top",
        ),
        ("settings", "zzz = 1", ":1: zzz: unknown key; there are: scrollback_lines, "),
        (
            "settings",
            "[[hooks]]\non = 'agent.don'\nrun = 'x'",
            ":2: hooks[0].on: no gate or event matches 'agent.don'; did you mean agent.done?",
        ),
        ("agents", "[[agent]]\nname = 'a'", ":1: agent: unknown key; did you mean agents?"),
        ("agents", "command = 'a'", ":1: command: unknown key; it belongs under [[agents]]"),
        (
            "agents",
            "[[agents]]\nname = 'a'\nrules.idel = 'a'",
            ":3: agents[0].rules.idel: no such rule; did you mean idle?",
        ),
        (
            "hosts",
            "[[hosts]]\nname = 'a'\nssh-opts = []",
            ":3: hosts[0].ssh-opts: unknown key; did you mean ssh_opts?",
        ),
        (
            "hosts",
            "[boxes]\nengine = 'lxc'",
            ":2: boxes.engine: invalid enum value 'lxc'; use one of: ",
        ),
        ("settings", "# mine\ntrash_days = 'soon'\n", ":2: trash_days: expected int, got str"),
        (
            "settings",
            "share_checkouts = 'ASK'",
            ":1: share_checkouts: invalid enum value 'ASK'; use",
        ),
        ("settings", "[notifications]\non = ['x']", ":2: notifications.on[0]: invalid enum value"),
        ("settings", "trash_days = -1\n", ":1: trash_days: expected int >= 0"),
        ("settings", "admin = true\ntrash_days = \n", ":2: trash_days: invalid value"),
        ("settings", "[notifications]\nbell = true\nbel = 1\n", ":3: notifications.bel: unknown"),
        (
            "settings",
            "[[hooks]]\non = '*'\nrun = 'x'\n[[hooks]]\nrun = 'x'\non = 'agnet.*'\n",
            ":6: hooks[1].on: no gate or event matches",
        ),
        ("agents", "[[agents]]\nname = 'a'\nargs = [\n 'x',\n 2,\n]\n", ":3: agents[0].args[1]"),
        (
            "agents",
            "[[agents]]\nname = 'a'\n[[agents]]\nname = 'a'\n",
            ":4: agents[1].name: 'a' is",
        ),
        ("agents", "[[agents]]\nname = 'a'\ncommand = 'a --b'", ":3: agents[0].command: name only"),
        ("agents", "[[agents]]\nname = 'a'\nrules.idle = 'a{99999999999}'", ":3: agents[0].rules"),
        ("settings", 'trash_days = "3"', ":1: trash_days: expected int, got str; write it without"),
        ("settings", "trash_days =\xa03", ":1: trash_days: a no-break space here"),
        ("settings", "editor = “vi”", ":1: editor: a left double quotation mark here"),
        ("settings", "```toml\nadmin = true\n```", ":1: remove this Markdown fence"),
        ("settings", "# mine\radmin = 3\r", ":2: admin: expected bool"),
        pytest.param("settings", "a = " + "[" * 9999, ": a value is too long", id="deep"),
        pytest.param("settings", "a = '''" + "\n" * 99999 + "'''", ":1: a: unknown", id="long"),
        ("hosts", "\n[[hosts]]\nname = 'a'\n", ":3: hosts[0].name: a host needs"),
    ],
)
def test_a_mistake_names_its_file_line_and_key(tmp_path, name, content, expected):
    (tmp_path / f"{name}.toml").write_text(content)
    with pytest.raises(ConfigError) as raised:
        getattr(Config(tmp_path), name)
    assert str(raised.value).startswith(f"{tmp_path}/{name}.toml{expected}")


def test_a_file_saved_on_windows_reads_like_any_other(tmp_path):
    assert settings(tmp_path, b"\xef\xbb\xbf# mine\r\ntrash_days = 3\r\n").trash_days == 3
    with pytest.raises(ConfigError, match=":2: trash_days"):
        settings(tmp_path, b"\xef\xbb\xbf# mine\r\ntrash_days = true\r\n")


def test_saving_reloads_and_a_mistake_keeps_the_last_good_settings(tmp_path):
    config, path = Config(tmp_path), tmp_path / "settings.toml"
    with closing(config.watch(threading.Event())) as reports:
        assert next(reports) == []
        path.write_text("trash_days = 90")  # Before the watcher is in place.
        assert next(reports) == []
        path.write_text("trash_days = 90x")
        (mistake,) = next(reports)
    assert "settings.toml:1: trash_days" in str(mistake)
    assert config.settings.trash_days == 90


def test_setting_the_editor_keeps_comments_tables_and_links(world):
    real = world.home / "dotfiles.toml"
    real.write_text("# mine\ntrash_days = 3\n\n[notifications]\nbell = false\n")
    (world.config_dir / "settings.toml").symlink_to(real)
    assert world.cli("editor", "set", "code -n") == {"command": "code -n"}
    assert real.read_text().startswith('editor = "code -n"\n# mine\ntrash_days = 3\n\n[')
    assert world.cli("editor", "get") == {"command": "code -n"}


def test_config_show_hides_the_tokens_in_notification_addresses(world):
    world.configure("settings.toml", '[notifications]\nurls = ["tgram://secret/1"]')
    assert "secret" not in world.run("config", "show").stdout


def test_config_validate_also_checks_the_projects_file(world, local):
    repo = local.repo(files={".thurbox.toml": "\nports = 'many'\n"})
    assert world.cli("config", "validate")["valid"]
    assert ".thurbox.toml:2: ports" in world.refusal("config", "validate", cwd=repo)


def test_a_moved_data_folder_gets_a_socket_of_its_own(world, monkeypatch):
    assert Paths.from_environment() == (world.config_dir, world.data_dir, "thurbox-py")
    with monkeypatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(world.root / "other"))
        moved = Paths.from_environment()
    assert moved.data_dir == world.root / "other/thurbox"
    assert moved.socket.startswith("thurbox-py-")


def test_doctor_says_what_to_install_while_there_is_no_agent(world):
    def agents():
        return next(check["detail"] for check in diagnose() if check["check"] == "agents")

    assert agents().startswith("shell; for an agent, install one of: claude, ")
    world.add_standin()
    assert sorted(agents().split(", ")) == ["shell", "standin"]
