"""A real JupyterLab server, and what a learner does in its window."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw cells that are off screen too
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
NOTEBOOK = "window.jupyterapp?.shell.currentWidget"
KERNEL = f"{NOTEBOOK}?.sessionContext?.session?.kernel"


@contextmanager
def serving(folder):
    """Serve `folder`/labs. Gives a function from a file's name to its address."""
    for name, values in SETTINGS.items():
        path = folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = f"""--no-browser --allow-root --ip=127.0.0.1 --port={port} --expose-app-in-browser
        --IdentityProvider.token={token} --LabApp.news_url=None --LabApp.extension_manager=readonly
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    own = {"JUPYTER_CONFIG_DIR": str(folder / "config"), "JUPYTER_DATA_DIR": str(folder / "data")}
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()],
        cwd=folder / "labs",
        env=os.environ | own,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(600):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}&reset"
    finally:
        server.terminate()
        server.wait()


@contextmanager
def opened(browser, address):
    """The page of a notebook, once its kernel is ready."""
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.goto(address)
        page.wait_for_function(f"() => {KERNEL}?.status === 'idle'")
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        yield page
        page.evaluate(f"() => {KERNEL}?.shutdown()")


def switch_to(page, name):
    """Open another notebook in place of this one. Loading the window again takes seconds."""
    page.evaluate(f"() => {NOTEBOOK}.sessionContext.shutdown()")
    page.evaluate(f"() => {NOTEBOOK}.dispose()")
    page.evaluate(
        "path => void window.jupyterapp.commands.execute('docmanager:open', {path})", name
    )
    is_open = f"{NOTEBOOK}?.context?.path === name && {KERNEL}?.status === 'idle'"
    page.wait_for_function(f"name => {is_open}", arg=name)


def command(page, name):
    page.evaluate("name => window.jupyterapp.commands.execute(name)", name)
