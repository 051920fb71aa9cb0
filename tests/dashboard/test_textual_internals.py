"""Private names of Textual and Rich: one module uses them, and they still do what it expects."""

import ast
import gc
import inspect
import pkgutil
import sys
import textwrap
import weakref
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest
from textual import events
from textual.app import App
from textual.color import Color
from textual.content import Content
from textual.drivers.linux_driver import LinuxDriver
from textual.geometry import Region
from textual.notifications import Notification, Notify
from textual.screen import Screen
from textual.widgets import Input, Static, TextArea

import thurbox.tui
from tests.support.waiting import eventually
from thurbox.tui import textual_internals as internals

LIBRARIES = ("textual", "rich")
OF_NAMED_TUPLES = {"_replace", "_asdict", "_fields", "_make"}

# Reading a name that has gone fails by itself. Setting or overriding one fails silently.
SET_OR_OVERRIDDEN = [
    (Screen, "_disable_tooltips", None),
    (App, "_capture_stdout", None),
    (App, "_screen_resized", None),
    (Screen, "_screen_resized", ["self", "size"]),
    (LinuxDriver, "_query_in_band_window_resize", ["self"]),
    (LinuxDriver, "_key_thread", None),
    (LinuxDriver, "_writer_thread", None),
]


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def names_in(tree):
    """Private attributes that the code reads, sets, defines or asks `getattr` for, with owners."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and is_private(node.attr):
            yield ast.unparse(node.value), node.attr
        elif isinstance(node, ast.ClassDef):
            for member in node.body:
                targets = getattr(member, "targets", [getattr(member, "target", member)])
                for target in targets:
                    if is_private(name := getattr(target, "name", getattr(target, "id", ""))):
                        yield "self", name
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "setattr"):
            owner, name = node.args[0], str(getattr(node.args[1], "value", ""))
            if is_private(name):
                yield ast.unparse(owner), name


@cache
def tree_of(kind):
    return ast.parse(textwrap.dedent(inspect.getsource(kind)))


def inherited_private_names(kind):
    bases = (base for base in kind.__mro__ if base.__module__.partition(".")[0] in LIBRARIES)
    return {name for base in bases for owner, name in names_in(tree_of(base)) if owner == "self"}


def private_uses(module):
    tree, found = ast.parse(inspect.getsource(module)), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                path = ".".join(filter(None, (getattr(node, "module", None), alias.name)))
                parts = path.split(".")
                if parts[0] in LIBRARIES and any(map(is_private, parts)):
                    found.add(path)
        elif isinstance(node, ast.ClassDef) and node.name in vars(module):
            own = {name for owner, name in names_in(node) if owner in ("self", "super()")}
            found |= own & inherited_private_names(vars(module)[node.name])
    exempt = ("self", "super()", "os")  # os._exit is public.
    of_others = {name for owner, name in names_in(tree) if owner not in exempt}
    return found | of_others - OF_NAMED_TUPLES


def test_no_other_module_uses_or_shadows_a_private_name():
    names = (each.name for each in pkgutil.walk_packages(thurbox.tui.__path__, "thurbox.tui."))
    modules = (import_module(name) for name in names if not name.endswith("__main__"))
    uses = {module.__name__: found for module in modules if (found := private_uses(module))}
    assert uses.pop(internals.__name__)
    assert uses == {}


def test_the_check_finds_each_way_of_using_one(tmp_path, monkeypatch):
    source = """
        from textual._callback import invoke
        from textual.widget import Widget

        class Careless(Widget):
            _mine = _repaint_required = False

            def _on_hide(self):
                self._styles_cache.clear()
                return self.app._driver, getattr(self.parent, "_on_paste")
    """
    Path(tmp_path, "careless.py").write_text(textwrap.dedent(source))
    monkeypatch.syspath_prepend(tmp_path)
    assert private_uses(import_module("careless")) == {
        *("textual._callback.invoke", "_repaint_required", "_on_hide"),
        *("_styles_cache", "_driver", "_on_paste"),
    }


@pytest.mark.parametrize(("kind", "name", "parameters"), SET_OR_OVERRIDDEN)
def test_textual_still_reads_what_is_set_or_overridden(kind, name, parameters):
    nodes = (node for node in ast.walk(tree_of(kind)) if isinstance(node, ast.Attribute))
    is_read = any(node.attr == name and isinstance(node.ctx, ast.Load) for node in nodes)
    if parameters:
        assert list(inspect.signature(getattr(kind, name)).parameters) == parameters
    assert is_read


def test_keys_are_named_and_lines_are_wrapped():
    assert internals.SequenceParser().parse_key("\x1b[1;5A").key == "ctrl+up"
    assert internals.SequenceParser().parse_mouse_code("\x1b[<0;3;2M").screen_offset == (2, 1)
    assert internals.sequence_of_key("pageup") == "\x1b[5~"
    assert internals.wrap_offsets("one two three", 8) == [8]


def test_a_closed_widgets_lines_are_not_kept():
    lines = internals.StylesCache()
    lines.get_inner_outer(Color(1, 2, 3), Color(4, 5, 6))
    gone = weakref.ref(lines)
    del lines
    gc.collect()
    assert gone() is None


class Sample(App):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (30, "-wide")]  # noqa: RUF012

    def get_default_screen(self):
        return internals.QuickScreen()

    def compose(self):
        yield from (Static("hello"), Input(), TextArea())


async def test_the_app_and_its_driver():
    app = Sample()
    internals.disable_tooltips(app)
    internals.give_stdout_an_encoding(app)
    async with app.run_test(size=(40, 10), notifications=True):
        assert internals.driver_of(app).is_headless
        assert internals.has_synchronized_output(app) is False
        assert await app.run_worker(encoding_of_stdout()).wait() == "utf-8"
        toast = Notification("toast")
        app.post_message(Notify(toast))
        await eventually(lambda: app.screen.query("Toast"))
        internals.remove_toast(app, toast)
        await eventually(lambda: not app.screen.query("Toast"))
        driver = internals.OpenDriver(app, mouse=False)
        assert (driver.app, driver.output, driver.has_started) == (app, sys.__stderr__, False)


async def encoding_of_stdout():
    assert type(sys.stdout).__module__ == "textual.app"
    return sys.stdout.encoding


async def test_text_fields_take_keys_and_pastes_at_once():
    async with Sample().run_test(size=(40, 10)) as pilot:
        app = pilot.app
        for field in app.query("Input, TextArea"):
            app.screen.set_focus(field)
            await internals.type_into(field, events.Key("a", "a"))
            assert await internals.paste_into(field, events.Paste("bc"))
            assert await internals.run_binding(app, "backspace")
        assert (app.query_one(Input).value, app.query_one(TextArea).text) == ("ab", "ab")
        assert not await internals.paste_into(app.query_one(Static), events.Paste("x"))


async def test_layout_and_painting(monkeypatch):
    async with Sample().run_test(size=(40, 10)) as pilot:
        screen, words = pilot.app.screen, pilot.app.query_one(Static)
        await pilot.pause()
        assert screen.has_class("-wide")
        visible = internals.visible_widgets(screen)
        assert visible is internals.visible_widgets(screen)
        assert visible[words][0] == Region(0, 0, 40, 1)
        assert list(visible).index(words) < list(visible).index(screen)
        assert internals.render_screen(screen)[0].text.strip() == "hello"

        other = internals.render_screen(screen)[1]
        monkeypatch.setattr(words, "render_line", lambda y: other)
        assert "hello" in internals.render_screen(screen)[0].text
        internals.forget_rendered_lines(words)
        assert "hello" not in internals.render_screen(screen)[0].text

        words.border_title = Content("[b]")
        assert internals.border_titles(words) == (Content("[b]"), None)
        assert [internals.take_repaint_request(words) for _ in range(2)] == [True, False]
