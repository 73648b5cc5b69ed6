"""Takes the parts on the table to their targets, in the order of their names.

With a cell running (`./cell up`), run `./cell exec python examples/in_order.py`.
"""

from cell.remote import connect
from cell_core.errors import Code, Failure

LEAVE_IT = (Code.NONE_SEEN, Code.BLOCKED, Code.UNREACHABLE, Code.NO_GRASP, Code.POOR_FIT)

with connect() as cell:
    for name in sorted(found.part for found in cell.locate()):
        try:
            placed = cell.grasp(name)
        except Failure as failure:
            if failure.code not in LEAVE_IT:
                raise  # A fault needs a person, so a program should not reset it.
            print(f"{name} stays: {failure}")
        else:
            print(f"{name} is on {placed.slot}")
    cell.home()
