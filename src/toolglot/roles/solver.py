"""The solver plays a candidate blind, and the judges read what comes of it."""

from toolglot.records import Rejected
from toolglot.roles.dialogue import Dialogue
from toolglot.roles.judge import settle
from toolglot.roles.rollout import play
from toolglot.roles.scripted_turns import ScriptedTurns
from toolglot.roles.solving import Solver
from toolglot.rows import Candidate, Row


async def solve(solver: Solver, candidate: Candidate) -> Row:
    solving = Dialogue(solver, candidate) if candidate.is_dialogue else ScriptedTurns(solver, candidate)
    try:
        await play(solving)
        await settle(solver.judges, await solving.finish(), solving.doubts, solving.rollout.source)
    except Rejected as rejected:
        offered = [tool.definition for tool in solving.offered]
        rejected.evidence |= {"tools": offered, "messages": solving.transcript(), "doubts": solving.doubts}
        raise
    return solving.row()
