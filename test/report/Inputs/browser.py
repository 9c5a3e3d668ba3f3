"""Drives headless Chromium or Firefox, through WebDriver BiDi."""

import contextlib
import itertools
import json
import os
import pathlib
import re
import subprocess
import tempfile

import websocket
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

TAB, ENTER, ESCAPE, LEFT, UP, RIGHT, DOWN = "\ue004", "\ue006", "\ue00c", "\ue012", "\ue013", "\ue014", "\ue015"

# It is to reach nothing but our pages.
FIREFOX_SETTINGS = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5,
                    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
                    "dom.ipc.processPrelaunch.enabled": False, "fission.autostart": False,
                    "browser.newtabpage.enabled": False}


class Browser:
    def __init__(self, address, starts_session):
        self.socket = websocket.create_connection(address, timeout=120, suppress_origin=True)
        self.numbers = itertools.count()
        self.console = []
        if starts_session:
            self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("session.subscribe", events=["log.entryAdded"], contexts=[self.context])

    def send(self, method, **parameters):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (answer := json.loads(self.socket.recv())).get("id") != number:
            if answer.get("method") == "log.entryAdded":
                self.console.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def value(self, expression):
        """Of JavaScript, once the page has drawn."""
        answer = self.send("script.evaluate", target={"context": self.context}, awaitPromise=True, expression=f"""
            new Promise((drawn) => requestAnimationFrame(drawn))
                .then(async () => JSON.stringify([await ({expression})]))""")
        assert answer["type"] == "success", (expression, answer["exceptionDetails"]["text"])
        return json.loads(answer["result"]["value"])[0]

    def resize(self, width, height):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})

    def visit(self, path, width=1280, height=900):
        self.resize(width, height)
        self.send("browsingContext.navigate", context=self.context, url=pathlib.Path(path).resolve().as_uri(),
                  wait="complete")
        self.value("scrollTo(0, 0)")

    def act(self, device, actions):
        self.send("input.performActions", context=self.context,
                  actions=[{"type": device, "id": device, "actions": actions}])

    def press(self, keys):
        self.act("key", [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")])

    def point(self, x, y, *then):
        self.act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *then])

    def box(self, selector):
        """Scrolls to the element."""
        return self.value(f"""((found) => (found.scrollIntoView({{block: 'nearest'}}), found.getBoundingClientRect()))(
            document.querySelector({selector!r}))""")

    def click(self, selector, drag=0):
        box = self.box(selector)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.point(x, y, {"type": "pointerDown", "button": 0},
                   {"type": "pointerMove", "x": round(x + drag), "y": round(y)}, {"type": "pointerUp", "button": 0})


@contextlib.contextmanager
def chromium():
    with tempfile.TemporaryDirectory() as profile:
        options = webdriver.ChromeOptions()
        # Its sandbox cannot start as root, nor in most containers. The pages are our own.
        for flag in ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
                     "--disable-component-update --disable-sync --no-sandbox --disable-dev-shm-usage").split():
            options.add_argument(flag)
        options.add_argument(f"--user-data-dir={profile}")
        options.set_capability("webSocketUrl", True)
        driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        try:
            yield Browser(driver.capabilities["webSocketUrl"], starts_session=False)
        finally:
            driver.quit()


@contextlib.contextmanager
def firefox(dark=False):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        settings = {**FIREFOX_SETTINGS, "ui.systemUsesDarkTheme": int(dark)}
        pathlib.Path(profile, "user.js").write_text(
            "".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items()))
        with subprocess.Popen(["firefox-esr", "--headless", "--no-remote", "--profile", profile,
                               "--remote-debugging-port", "0"], env={**os.environ, "HOME": profile}, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            try:
                said = (re.search(r"listening on (ws://\S+)", line) for line in process.stderr)
                yield Browser(next(filter(None, said))[1] + "/session", starts_session=True)
            finally:
                process.terminate()
