"""Every lab runs in real JupyterLab, and each control of each widget changes its picture."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

LABS = sorted((Path(__file__).parents[2] / "labs").glob("v*.ipynb"))
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw cells that are off screen too
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


@pytest.fixture(scope="module")
def jupyterlab(browser, tmp_path_factory):
    """A server on a copy of the labs. Gives a function from a file's name to its address."""
    folder = tmp_path_factory.mktemp("jupyterlab")
    shutil.copytree(LABS[0].parent, folder / "labs")
    for name, values in SETTINGS.items():
        path = folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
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


def operate(control):
    """Change one control as a person would."""
    kinds = control.get_attribute("class").split()
    if "widget-slider" in kinds:
        handle = control.locator(".noUi-handle")
        at_end = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemax")
        handle.press("ArrowLeft" if at_end else "ArrowRight")
    elif {"widget-dropdown", "widget-select"} & set(kinds):
        select = control.locator("select")
        select.select_option(index=select.evaluate("e => (e.selectedIndex + 1) % e.length"))
    elif "widget-toggle-buttons" in kinds:
        control.locator("button:not(.mod-active)").last.click()
    elif {"widget-checkbox", "widget-radio"} & set(kinds):
        boxes = control.locator("input")
        (boxes if boxes.count() == 1 else control.locator("input:not(:checked)")).first.click()
    elif {"widget-text", "widget-textarea"} & set(kinds):
        field = control.locator("input, textarea")
        field.fill(f"端口 port {field.input_value()}")
        field.press("Tab")
    else:
        control.get_by_role("button", name="✗").last.click()  # the exam's grid


@pytest.mark.parametrize("lab", LABS, ids=lambda path: path.stem)
def test_each_control_changes_the_picture(lab, browser, jupyterlab):
    from playwright.sync_api import expect

    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.goto(jupyterlab(lab.name))
        page.wait_for_function(f"() => {KERNEL}?.status === 'idle'")
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        page.evaluate("() => window.jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)

        panels = page.locator(".minilletta-panel")
        panels.first.wait_for()
        for panel in panels.all():
            picture = panel.locator(".minilletta-picture")
            controls = panel.locator(":scope > .widget-hbox > .lm-Widget")
            controls.first.wait_for()
            if panel.get_by_role("button", name="Send", exact=True).count():
                panel.get_by_label("say").fill("remember: <b>我叫小陆</b>")
                panel.get_by_label("say").press("Enter")
                expect(picture).to_contain_text("<b>我叫小陆</b>", timeout=30_000)
                expect(picture).to_contain_text("request 1")
                continue
            for control in controls.all():
                before = picture.inner_html()
                operate(control)
                changed = "([picture, before]) => picture.innerHTML !== before"
                page.wait_for_function(
                    changed, arg=[picture.element_handle(), before], timeout=30_000
                )
                expect(picture).not_to_contain_text("Traceback")
        page.evaluate(f"() => {KERNEL}.shutdown()")
