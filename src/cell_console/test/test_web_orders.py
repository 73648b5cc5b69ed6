"""What the page is told, and which of its orders reach the cell."""

import threading
import uuid

import pytest

from cell_console.web.advice import ADVICE, explain
from cell_console.web.board import SILENT, Board, CellState
from cell_console.web.orders import OFFER_LIFETIME, TICKET_LIFETIME, Answer, Dispatcher, Order
from cell_core.errors import Code, Failure
from cell_ros.calls import wait_until

PEERS = ("detection", "motion", "grasping")


class Rig:
    def __init__(self):
        self.time, self.carried_out = 100.0, []
        self.may_end = threading.Event()
        self.may_end.set()
        self.board = Board(PEERS, lambda: self.time)
        self.orders = Dispatcher(self.board, self._carry_out, lambda: self.time)
        self.board.note_state(CellState())
        self.board.note_fault(0, "")
        self.wait(0)

    def wait(self, seconds, alive=PEERS):
        self.time += seconds
        for name in alive:
            self.board.note_health(name, 0, "Working.")

    def order(self, name, **more):
        return Order(name=name, id=uuid.uuid4().hex, ticket=self.shown["ticket"], **more)

    @property
    def shown(self):
        return self.orders.describe()

    def run(self, order):
        self.orders.submit(order)
        self.finish()
        return order

    def finish(self):
        self.may_end.set()
        wait_until(lambda: not self.orders.is_running, 10, "The order did not end.")

    def refusal(self, order):
        before = len(self.carried_out)
        with pytest.raises(Failure) as refused:
            self.orders.submit(order)
        assert len(self.carried_out) == before
        return refused.value.code

    def _carry_out(self, order, stopped):
        self.may_end.wait(10)
        self.carried_out.append(order.name)
        if order.part == "bug":
            raise KeyError(order.part)
        if stopped.is_set():
            raise Failure(Code.STOPPED, "Cancelled.")
        asks = order.name == "retreat" and not order.confirms
        return Answer(Code.UNCONFIRMED if asks else Code.OK, "Answered.")


@pytest.fixture
def rig():
    return Rig()


def test_every_code_has_advice_and_a_newer_one_is_still_shown():
    assert set(ADVICE) == set(Code)
    assert explain(250, "Odd.")["title"] == "Fault 250"


def test_an_order_that_arrives_twice_runs_once(rig):
    rig.run(rig.run(rig.order("home")))
    assert rig.carried_out == ["home"]


def test_an_order_that_the_network_held_up_is_refused(rig):
    order = rig.order("pick")
    rig.wait(TICKET_LIFETIME + 0.1)
    assert rig.refusal(order) == Code.BAD_REQUEST


def test_a_restarted_console_takes_no_order_meant_for_the_last(rig):
    assert Rig().refusal(rig.order("release")) == Code.BAD_REQUEST


def test_a_reset_that_a_stop_overtakes_is_refused(rig):
    rig.board.note_fault(Code.STOPPED, "Stopped.")
    reset = rig.order("reset")
    rig.orders.cancel()
    assert rig.refusal(reset) == Code.BAD_REQUEST
    assert rig.shown["allowed"] == ["reset", "empty"]
    rig.run(rig.order("reset"))
    assert rig.carried_out == ["reset"]


def test_one_order_runs_at_a_time_and_a_stop_reaches_it(rig):
    rig.may_end.clear()
    rig.orders.submit(rig.order("clear"))
    assert rig.refusal(rig.order("pick")) == Code.BUSY
    rig.orders.cancel()
    rig.finish()
    assert rig.shown["answer"]["stopped"]


def test_during_anothers_request_only_a_step_that_is_awaited_is_taken(rig):
    rig.board.note_state(CellState("reaching"))
    assert rig.shown["allowed"] == []
    rig.board.note_state(CellState("reaching", waiting=True))
    assert rig.shown["allowed"] == ["step"]


def test_no_order_is_left_with_a_node_that_hangs(rig):
    rig.wait(SILENT + 1, alive=["motion", "detection"])
    assert rig.refusal(rig.order("home")) == Code.TIMEOUT
    assert "grasping" in rig.board.status()["message"]
    assert [line["level"] for line in rig.board.health()] == ["ok", "ok", "error"]


def test_a_retreat_is_confirmed_once_and_only_as_it_was_described(rig):
    assert rig.refusal(rig.order("retreat", confirms="never-asked")) == Code.UNCONFIRMED
    asked = rig.run(rig.order("retreat", distance=0.02))
    assert rig.refusal(rig.order("retreat", distance=0.1, confirms=asked.id)) == Code.UNCONFIRMED
    rig.run(rig.order("retreat", distance=0.02, confirms=asked.id))
    assert rig.shown["answer"]["ok"]
    assert rig.refusal(rig.order("retreat", distance=0.02, confirms=asked.id)) == Code.UNCONFIRMED


@pytest.mark.parametrize(
    "event",
    [lambda rig: rig.wait(OFFER_LIFETIME + 1), lambda rig: rig.orders.cancel()],
    ids=["time", "stop"],
)
def test_a_described_retreat_lapses(rig, event):
    asked = rig.run(rig.order("retreat"))
    event(rig)
    assert rig.shown["answer"] is None
    assert rig.refusal(rig.order("retreat", confirms=asked.id)) == Code.UNCONFIRMED


def test_a_fault_of_the_console_is_answered_and_frees_the_buttons(rig):
    rig.run(rig.order("pick", part="bug"))
    assert "KeyError" in rig.shown["answer"]["message"]
    assert "pick" in rig.shown["allowed"]


def test_the_last_fault_stays_on_show_but_is_marked_once_it_is_over(rig):
    board = rig.board
    board.note_state(CellState(code=Code.MISSED, message="Missed."))
    assert (board.status()["level"], board.last_fault()["over"]) == ("warning", False)
    board.note_state(CellState(message="Placed."))
    assert (board.status()["title"], board.last_fault()["over"]) == ("Ready", True)

    board.note_fault(Code.CONTACT, "60 N.")
    board.note_state(CellState(code=Code.STOPPED, message="Cancelled."))
    assert board.status()["message"] == board.last_fault()["message"] == "60 N."
    board.note_fault(0, "")
    assert (board.status()["title"], board.last_fault()["over"]) == ("Ready", True)
