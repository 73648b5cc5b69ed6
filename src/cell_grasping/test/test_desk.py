import asyncio
import threading

import pytest

from cell_core.errors import Code, Failure
from cell_grasping.desk import MAX_TEXT, Desk
from cell_grasping.journal import Journal
from cell_grasping.rate import MAX_REQUESTS, RateLimit
from cell_interfaces.action import ClearTable
from cell_interfaces.msg import Placed, Remaining
from cell_interfaces.srv import Grasp


class Loop:
    """What a desk needs of its node, on asyncio's loop."""

    in_thread = staticmethod(asyncio.to_thread)
    future = asyncio.Future


class Work:
    def __init__(self):
        self.runs, self.error, self.may_end = 0, None, threading.Event()
        self.may_end.set()

    def __call__(self, request, response):
        self.runs += 1
        assert self.may_end.wait(30)
        if self.error:
            raise self.error
        response.placed.part, response.message = request.part, f"Run {self.runs}."


@pytest.fixture
def work():
    return Work()


@pytest.fixture
def desk(journal):
    return Desk(Loop(), journal, lambda _: None)


def serve(desk, work, **request):
    return desk.serve(work, Grasp.Request(**request), Grasp.Response(), logged=True)


def ask(desk, work, **request):
    return asyncio.run(serve(desk, work, **request))


def test_an_id_runs_once_even_across_a_restart(desk, work, log):
    first = ask(desk, work, part="cleat", request_id="1")
    assert (first.success, first.placed.part) == (True, "cleat")
    restarted = Desk(Loop(), Journal(log), lambda _: None)
    for each in (desk, restarted):
        assert ask(each, work, part="cleat", request_id="1") == first
        assert ask(each, work, part="clamp", request_id="1").code == Code.BAD_REQUEST
    assert work.runs == 1
    assert [ask(desk, work).message for _ in range(2)] == ["Run 2.", "Run 3."]


def test_lists_in_an_answer_are_recalled(desk):
    def clear(_, result):
        result.placed = [Placed(part="cleat", seconds=1.5), Placed(part="clamp")]
        result.remaining = [Remaining(code=int(Code.BLOCKED))]

    goal = ClearTable.Goal(request_id="1")
    first, second = (
        asyncio.run(desk.serve(work, goal, ClearTable.Result(), logged=True))
        for work in (clear, None)
    )
    assert (second, len(second.placed)) == (first, 2)


def test_of_many_at_once_one_runs_its_twins_share_the_answer_and_the_rest_are_busy(desk, work):
    async def crowd():
        work.may_end.clear()
        asked = [asyncio.create_task(serve(desk, work, request_id=each)) for each in "aabac"]
        await asked[-1]
        work.may_end.set()
        return await asyncio.gather(*asked)

    answers = asyncio.run(crowd())
    assert [each.code for each in answers] == [0, 0, Code.BUSY, 0, Code.BUSY]
    assert answers[0] == answers[1] == answers[3]
    assert work.runs == 1
    assert ask(desk, work, request_id="b").success


@pytest.mark.parametrize(
    ("error", "code"), [(Failure(Code.MISSED, "Missed."), Code.MISSED), (KeyError(), Code.INTERNAL)]
)
def test_a_failure_is_answered_and_not_repeated(desk, work, error, code):
    work.error = error
    answers = [ask(desk, work, request_id="1") for _ in range(2)]
    assert [(each.success, each.code) for each in answers] == [(False, code)] * 2
    assert (work.runs, desk.busy) == (1, False)


def test_a_request_that_cannot_be_logged_does_not_run_and_may_be_sent_again(desk, work, full_disk):
    with full_disk():
        refused = ask(desk, work, request_id="1")
    assert (refused.code, work.runs) == (Code.NOT_RECORDED, 0)
    assert ask(desk, work, request_id="1").success


def test_long_text_is_refused_by_its_field(desk, work):
    answer = ask(desk, work, request_id="x" * (MAX_TEXT + 1))
    assert (answer.code, work.runs) == (Code.BAD_REQUEST, 0)
    assert "request_id" in answer.message
    assert ask(desk, work, request_id="x" * MAX_TEXT).success


def test_a_flood_is_refused_but_does_not_prolong_its_refusal():
    limit = RateLimit()
    for _ in range(MAX_REQUESTS):
        limit.admit(5.0)
    for _ in range(2 * MAX_REQUESTS):
        with pytest.raises(Failure) as refusal:
            limit.admit(5.99)
    assert refusal.value.code == Code.TOO_MANY
    limit.admit(6.0)
