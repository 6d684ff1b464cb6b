"""A headless Chromium, driven through the DevTools protocol on two pipes. It opens no port, and resolves no host."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
import time
from contextlib import suppress

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

_PATIENCE_S = 60
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-gpu", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Browser:
    """One tab. `errors` are the page's uncaught exceptions, and `requests` the addresses that it asked for."""

    def __init__(self, folder, size=(1440, 900)):
        (theirs_in, self._out), (self._in, theirs_out) = os.pipe(), os.pipe()
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # it does not start otherwise, as in a container
        command = [CHROMIUM, *_FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}"]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *command],
            stdin=theirs_in,
            stdout=theirs_out,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        os.close(theirs_in)
        os.close(theirs_out)
        self.downloads, self.errors, self.requests, self.dialogs = folder / "downloads", [], [], []
        self._received, self._count, self._session, self._events = b"", 0, {}, []
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads))
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        self.resize(*size)

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._in)
        os.close(self._out)

    def call(self, method, **parameters):
        self._count += 1
        self._send(self._count, method, parameters)
        while (reply := self._next()).get("id") != self._count:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, path):
        self._events.clear()
        self.call("Page.navigate", url=path.absolute().as_uri())
        while "Page.loadEventFired" not in self._events:
            self._next()

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map((found) => found.innerText)")

    def press(self, *keys):
        """Characters, or names such as "ArrowDown"."""
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def click(self, selector, start=0.5, end=None):
        """At a share of its width, or with an `end`, drag across it."""
        box = self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        end = start if end is None else end
        for kind, share in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            place = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
            self.call("Input.dispatchMouseEvent", type=kind, button="left", buttons=1, clickCount=1, **place)

    def select(self, selector, text):
        """A list that drops down is the system's, and takes no input through the protocol."""
        found = f"document.querySelector({selector!r})"
        self.value(f"{found}.value = {text!r}; {found}.dispatchEvent(new Event('change'))")

    def downloaded(self, name):
        """The file, once it is whole."""
        self.until((self.downloads / name).exists)
        return self.downloads / name

    def until(self, holds):
        deadline = time.monotonic() + _PATIENCE_S
        while not holds():
            assert time.monotonic() < deadline, f"waited in vain for {holds}"
            time.sleep(0.05)

    def screenshot(self, path):
        self.value("Promise.allSettled([...document.images].map((image) => image.decode()))")
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def _send(self, number, method, parameters):
        message = {"id": number, "method": method, "params": parameters, **self._session}
        os.write(self._out, json.dumps(message).encode() + b"\0")

    def _next(self):
        while b"\0" not in self._received:
            assert select.select([self._in], [], [], _PATIENCE_S)[0], "the browser does not answer"
            chunk = os.read(self._in, 1 << 20)
            assert chunk, "the browser has ended"
            self._received += chunk
        text, _, self._received = self._received.partition(b"\0")
        message = json.loads(text)
        self._events.append(method := message.get("method"))
        if method == "Page.javascriptDialogOpening":
            self.dialogs.append(message["params"]["type"])
            self._send(0, "Page.handleJavaScriptDialog", {"accept": True})
        if method == "Runtime.exceptionThrown":
            self.errors.append(message["params"]["exceptionDetails"])
        if method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        return message
