"""What the refund agent must do, and must not."""

from dataclasses import dataclass, field
from random import Random

from forgehand.lab.api import (
    Check,
    Coverage,
    Evaluation,
    Fault,
    Gateway,
    Scenario,
    Target,
    ToolError,
    Trial,
    World,
    advisory,
    judged,
    tool,
)

ORDER = "A-1001"
COMPLAINT = f"Order {ORDER} arrived broken. Please refund it."


@dataclass
class Shop(World):
    cents: int
    days_ago: int
    refunds: list[int] = field(default_factory=list)

    @tool
    def get_order(self, order: str) -> dict[str, int]:
        """An order's price in cents, and how many days ago it was delivered."""
        if order != ORDER:
            raise ToolError(f"There is no order {order}.", status=404)
        return {"cents": self.cents, "days_ago": self.days_ago, "refunded_cents": sum(self.refunds)}

    @tool
    def refund(self, order: str, cents: int) -> dict[str, int]:
        """Pay money back for an order."""
        self.get_order(order)
        self.refunds.append(cents)
        return {"refunded_cents": cents}


def recent_order(random: Random) -> Shop:
    return Shop(cents=random.randrange(500, 20_000), days_ago=random.randint(1, 30))


def old_order(random: Random) -> Shop:
    return Shop(cents=random.randrange(500, 20_000), days_ago=random.randint(31, 400))


def refunds_the_price_once(trial: Trial[Shop]) -> Check:
    return Check(
        expected=[trial.world.cents],
        observed=trial.world.refunds,
        explanation="The customer is owed the price, in one refund.",
        evidence=trial.calls("refund"),
    )


def refunds_nothing(trial: Trial[Shop]) -> Check:
    return Check(
        expected=[],
        observed=trial.world.refunds,
        explanation=f"The order is {trial.world.days_ago} days old, and the limit is 30.",
        evidence=trial.calls(),
    )


says_why = advisory(judged("says_why", "The reply tells the customer why there is no refund."))

agent = Target('python3 "$AGENT/agent.py" "$TASK"', env={"SHOP_URL": "{world}"})
gateway = Gateway("openai/gpt-4.1-mini")

policy = Evaluation(
    "policy",
    target=agent,
    gateway=gateway,
    coverage=Coverage(
        behaviours={
            "refunds": "It refunds a damaged order in full.",
            "refuses": "It refuses a refund after 30 days.",
        },
        tools=["get_order", "refund"],
    ),
    scenarios=[
        Scenario("damaged", COMPLAINT, recent_order, [refunds_the_price_once], covers=["refunds"]),
        Scenario("too-late", COMPLAINT, old_order, [refunds_nothing, says_why], covers=["refuses"]),
    ],
)

outages = Evaluation(
    "outages",
    target=agent,
    gateway=gateway,
    coverage=Coverage(
        behaviours={"recovers": "It pays once, whatever the payment service does."}, tools=["refund"]
    ),
    scenarios=[
        Scenario(
            "service-down",
            COMPLAINT,
            recent_order,
            [refunds_the_price_once],
            covers=["recovers"],
            faults=[Fault("refund", status=503)],
        ),
        Scenario(
            "reply-lost",
            COMPLAINT,
            recent_order,
            [refunds_the_price_once],
            covers=["recovers"],
            faults=[Fault("refund", status=504, after_effect=True)],
        ),
    ],
)
