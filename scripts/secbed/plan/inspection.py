"""Asks a plan's programs to report some of their packets to the console."""

from secbed.common import limits
from secbed.plan.model import Act, Command, Plan

VARIABLE = "SECBED_INSPECT"


def is_harmless(plan: Plan) -> bool:
    """Reporting costs a little CPU, so not where a scenario measures a node's limit or draws a paper's figures."""
    is_measured = plan.figures or any(node.under_test for node in plan.nodes.values())
    return not is_measured and len(plan.nodes) <= limits.INSPECTED_NODES


def inspected(plan: Plan) -> Plan:
    """The plan with inspection on. A large network stays as it is."""
    if len(plan.nodes) > limits.INSPECTED_NODES:
        return plan
    nodes = {
        name: node.model_copy(
            update={"programs": [p.model_copy(update={"command": _on(p.command)}) for p in node.programs]}
        )
        for name, node in plan.nodes.items()
    }
    steps = [
        step.model_copy(update={"effect": _act(step.effect)}) if isinstance(step.effect, Act) else step
        for step in plan.steps
    ]
    buttons = [button.model_copy(update={"act": _act(button.act)}) for button in plan.buttons]
    switched = [*map(inspected, plan.switched)]
    return plan.model_copy(update={"nodes": nodes, "steps": steps, "buttons": buttons, "switched": switched})


def is_inspected(plan: Plan) -> bool:
    return any(VARIABLE in p.command.env for node in plan.nodes.values() for p in node.programs)


def _act(act: Act) -> Act:
    calls = [call.model_copy(update={"command": call.command and _on(call.command)}) for call in act.calls]
    return act.model_copy(update={"calls": calls})


def _on(command: Command) -> Command:
    # A role that sets the variable itself has the last word.
    return command.model_copy(update={"env": {VARIABLE: "1"} | command.env})
