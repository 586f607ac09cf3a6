"""What `forgehand-lab/evaluations.py` is written against.

This package runs in the evaluation's own environment, so it imports only the standard library.
"""

from forgehand.lab.api.checks import Check, Evidence, Trial, Verifier, advisory, judged
from forgehand.lab.api.evaluation import Coverage, Evaluation, Gateway, Scenario, Target, placeholder
from forgehand.lab.api.world import Call, Fault, Request, Response, ToolError, World, route, tool

__all__ = [
    "Call",
    "Check",
    "Coverage",
    "Evaluation",
    "Evidence",
    "Fault",
    "Gateway",
    "Request",
    "Response",
    "Scenario",
    "Target",
    "ToolError",
    "Trial",
    "Verifier",
    "World",
    "advisory",
    "judged",
    "placeholder",
    "route",
    "tool",
]
