"""An operator works the whole simulated cell through its page, in Chromium."""

import json
import os
import shutil
import socket
import threading
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from visualization_msgs.msg import MarkerArray

from cell.bringup import read_arguments
from cell.graph import nodes
from cell.housekeeping import with_records
from cell.remote import RemoteCell
from cell.resources import DEFAULT_CONFIG, DEMO_BUNDLE
from cell.supervisor import start_nodes
from cell_core.bundle import MANIFEST
from cell_core.errors import Code
from cell_core.pick_log import PickLog
from cell_core.records import Records
from cell_interfaces.srv import LoadBundle
from cell_ros import qos, topics
from cell_ros.calls import Service, wait_until
from cell_ros.latest import Latest
from cell_ros.lives import restarts, watch_started
from cell_ros.runtime import CRASHED

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="No Chromium is on PATH.")

PATIENCE = 90
TOKEN = "a-token-for-this-test"
MARKUP = "<img src=x onerror=alert(1)>"
SIZES = {"phone": (390, 844), "upright": (820, 1180), "tablet": (1180, 820)}


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def more_arguments(tmp_path, port):
    # The browser takes its share of the cores, and the simulator draws its frames with the rest.
    config = tmp_path / "cell.yaml"
    config.write_text(f"{DEFAULT_CONFIG.read_text()}perception: {{timeout: 60}}\n")
    return {"config": config, "console": port, "records": tmp_path / "records", "seed": 1_000_000}


@pytest.fixture
def page(simulated_cell, port):
    with opened(port) as page:
        yield page


@contextmanager
def opened(port):
    """Fails its test if the page throws, breaks its own policy, or asks any other server."""
    expect.set_options(timeout=PATIENCE * 1000)
    url, offences = f"http://127.0.0.1:{port}/", []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1180, "height": 820}, has_touch=True)
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", offences.append)
        page.on("dialog", offences.append)
        page.on("request", lambda r: r.url.startswith(url) or offences.append(r.url))
        page.on(
            "console",
            lambda line: (
                line.type == "error" and "Failed to load" not in line.text and offences.append(line)
            ),
        )
        page.goto(url)
        yield page
        browser.close()
    assert not offences


def check_layout(page, name, devices=SIZES):
    """CELL_SCREENSHOTS names a folder for pictures of the page."""
    for device in devices:
        width, height = SIZES[device]
        page.set_viewport_size({"width": width, "height": height})
        page.locator("footer").scroll_into_view_if_needed()
        expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
        assert page.locator("html").evaluate("page => page.scrollWidth") <= width
        if folder := os.environ.get("CELL_SCREENSHOTS"):
            page.evaluate("scrollTo(0, 0)")
            page.screenshot(path=Path(folder, f"{name}-{device}.png"), full_page=True)


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def visit_another_site(browser, console, folder):
    """Its page frames the console, and sends it a stop."""
    (folder / "index.html").write_text(f'<iframe src="{console}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        assert page.frames[1].locator("#stop").count() == 0
        send = "url => fetch(url, {method: 'POST', mode: 'no-cors', body: '{}'}).catch(() => {})"
        page.evaluate(send, f"{console}api/stop")
        site.shutdown()


def kill(cell, name):
    started = watch_started(cell.client)
    cell.processes[name].kill()
    wait_until(lambda: restarts(started, name), PATIENCE, f"{name} was not restarted.")


@needs_chromium
def test_an_operator_picks_stops_recovers_and_changes_over(simulated_cell, page, tmp_path):
    remote = RemoteCell(simulated_cell.client)
    log = PickLog(Records(tmp_path / "records").log)
    shows(page, "#title", "Ready")
    shows(page, "#seen", "bracket")
    expect(page.locator("#picture .outline").first).to_be_attached()

    visit_another_site(page.context.browser, page.url, tmp_path)
    assert remote.state().fault_code == Code.OK

    page.select_option("#part", "bracket")
    page.select_option("#target", "c")
    page.dblclick("#pick")
    expect(page.locator("#picture .grasp")).to_be_attached()
    expect(page.locator("#clear")).to_be_disabled()
    check_layout(page, "picking", ["tablet"])
    shows(page, "#placed", "1 of 1")
    (pick,) = log.picks()
    assert (pick.part, pick.slot, pick.request_id[:8]) == ("bracket", "c", "console-")

    page.select_option("#target", "")
    page.tap("#pick")
    shows(page, "#fault", "No such part in sight")
    page.get_by_role("button", name="Picture").tap()
    expect(page.locator("#failure-picture .outline").first).to_be_attached()

    page.tap("#clear")
    shows(page, "#title", "Carrying")
    page.tap("#stop")
    shows(page, "#title", "Stopped")
    assert remote.state().fault_code == Code.STOPPED
    expect(page.locator("#home")).to_be_disabled()
    page.tap("#reset")
    shows(page, "#title", "still holds")

    page.select_option("#distance", "0.02")
    page.tap("#retreat")
    shows(page, "#question", "back away by 20 mm")
    expect(page.locator("#question")).to_be_visible()
    assert remote.state().code == Code.UNCONFIRMED
    check_layout(page, "asking")
    page.tap("#yes")
    shows(page, "#answer", "has backed away by 20 mm")
    for button, answer in (("release", "let go"), ("home", "at home"), ("empty", "as empty")):
        page.tap(f"#{button}")
        page.tap("#yes")
        shows(page, "#answer", answer)
    assert (remote.state().holding, remote.state().occupied_targets) == ("", [])

    renamed = shutil.copytree(DEMO_BUNDLE, tmp_path / "renamed")
    manifest = json.loads((renamed / MANIFEST).read_text())
    for part in manifest["parts"]:
        part["name"] += MARKUP
    (renamed / MANIFEST).write_text(json.dumps(manifest))
    load = Service(simulated_cell.client, LoadBundle, topics.LOAD_BUNDLE)
    answer = load.call(LoadBundle.Request(path=str(renamed)), PATIENCE)
    assert answer.success, answer.message
    for selector in ("#part", "#seen", "#picture"):
        shows(page, selector, MARKUP)
    expect(page.locator("#picture .outline").first).to_be_attached()
    assert page.locator("img").count() == 0


@needs_chromium
@pytest.mark.cell(speed=0.5)
def test_the_page_outlives_each_node_and_picking_outlives_the_console(simulated_cell, page):
    remote = RemoteCell(simulated_cell.client)
    page.tap("#pick")
    shows(page, "#title", "Reaching")
    simulated_cell.processes["console"].suspend()
    shows(page, "#title", "No connection")
    page.tap("#stop")
    expect(page.locator("#stop-failed")).to_be_visible()
    check_layout(page, "offline", ["tablet"])
    page.wait_for_timeout(4000)  # until the page has given that stop up
    kill(simulated_cell, "console")
    shows(page, "#placed", "1 of 1")

    page.tap("#pick")
    shows(page, "#title", "Reaching")
    kill(simulated_cell, "motion")
    expect(page.locator("#reset")).to_be_enabled()
    expect(page.locator("#stop-failed")).to_be_hidden()
    page.tap("#reset")
    shows(page, "#title", "Ready")

    page.tap("#pick")
    shows(page, "#advice", "Keep clear")
    kill(simulated_cell, "grasping")
    shows(page, "#failures", "cut off")
    kill(simulated_cell, "localization")
    shows(page, "#health", "started again")
    page.tap("#pick")
    wait_until(lambda: len(remote.state().occupied_targets) == 2, PATIENCE, "No second pick.")


@needs_chromium
def test_the_page_asks_for_the_token_and_nothing_prints_it(capfd, tmp_path, port):
    (tmp_path / "token").write_text(TOKEN)
    bringup = read_arguments(console=port, console_token=tmp_path / "token")
    with ExitStack() as held:
        console = nodes(with_records(bringup, held, held))[-1]
        held.enter_context(start_nodes([console], "cell")).wait_until_ready()
        page = held.enter_context(opened(port))
        for token, told in (("wrong", "token is wrong"), (TOKEN, "The cell does not answer")):
            page.fill("#token", token)
            page.press("#token", "Enter")
            shows(page, "body", told)
        expect(page.locator("#pick")).to_be_disabled()
    printed = "".join(capfd.readouterr())
    assert f"The console is at http://127.0.0.1:{port}/" in printed
    assert TOKEN not in printed


def test_frames_and_markers_flow_only_while_something_watches(simulated_cell, port):
    client, markers = simulated_cell.client, Latest()

    def subscribed():
        watched = (topics.COLOUR_IMAGE, topics.LOOKS, topics.DIAGNOSTICS)
        return {
            topic
            for topic in watched
            for each in client.get_subscriptions_info_by_topic(client.resolve_topic_name(topic))
            if each.node_name == "console"
        }

    def groups():
        return {marker.ns for marker in markers.message.markers} if markers.message else set()

    time.sleep(2)  # for discovery, and two of the console's ticks
    assert not subscribed()
    rviz = client.create_subscription(MarkerArray, topics.MARKERS, markers.keep, qos.RELIABLE)
    wait_until(lambda: "parts" in groups(), PATIENCE, "No part is marked.")
    assert groups() >= {"table", "targets", "obstacles", "strangers"}
    assert subscribed() == {topics.LOOKS}
    client.executor.create_task(client.destroy_subscription, rviz)
    for path in ("state", "picture/live"):
        urllib.request.urlopen(f"http://127.0.0.1:{port}/api/{path}").close()
    wait_until(lambda: len(subscribed()) == 3, PATIENCE, "The console does not subscribe.")
    wait_until(lambda: not subscribed(), 30, "The console stays subscribed.")


def test_a_console_whose_port_is_taken_says_so_and_waits_for_it(port):
    with ExitStack() as held:
        squatter = held.enter_context(socket.create_server(("127.0.0.1", port)))
        console = nodes(with_records(read_arguments(console=port), held, held))[-1]
        cell, health = held.enter_context(start_nodes([console], "cell")), Latest()
        cell.client.create_subscription(
            DiagnosticArray, topics.DIAGNOSTICS, health.keep, qos.RELIABLE
        )
        cell.wait_until_ready()

        def says(text):
            return health.message and text in health.message.status[0].message

        wait_until(lambda: says("in use"), PATIENCE, "The console does not say why.")
        squatter.close()
        wait_until(lambda: says(f"http://127.0.0.1:{port}/"), PATIENCE, "It never listens.")


def test_a_console_that_cannot_start_is_restarted_and_does_not_end_the_cell(port):
    without_records = nodes(read_arguments(console=port))[-1]
    with start_nodes([without_records], "cell") as cell:
        assert cell.processes["console"].wait(PATIENCE) == CRASHED
        cell.check()
        assert cell.specs["console"].parameters["restarts"] == 1
