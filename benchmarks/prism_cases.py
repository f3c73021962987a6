"""The large models of the Quantitative Verification Benchmark Set, with its exact answers."""

from dataclasses import dataclass
from pathlib import Path

import bellmanite as bm

FOLDER = Path(__file__).parents[2] / "shared/models/prism-language"


@dataclass(frozen=True)
class Question:
    """The probability of reaching `target`, or with a `reward`, its sum until then."""

    name: str
    direction: str
    target: str
    exact: float
    reward: str | None = None
    avoid: str | None = None

    @property
    def formula(self) -> str:
        operator = "P" if self.reward is None else f'R{{"{self.reward}"}}'
        path = "F" if self.avoid is None else f"!{self.avoid} U"
        return f"{operator}{self.direction}=? [ {path} {self.target} ]"

    @property
    def state_sets(self) -> dict[str, str]:
        return {states: states for states in (self.target, self.avoid) if states is not None}

    @property
    def criterion(self) -> bm.Criterion:
        return bm.Reach(self.target, self.avoid) if self.reward is None else bm.Total(self.target)


@dataclass(frozen=True)
class Case:
    file: str
    constants: str
    questions: list[Question]


_DISAGREE = '"finished" & !"agree"'
_SENT = "s1=12 & s2=12"
_CONFIGURED = "l=4 & ip=1"

CASES = {
    "consensus.4": Case(
        "consensus.4.prism",
        "K=4",
        [
            Question("c2", "min", '"finished" & "all_coins_equal_1"', 852021 / 2097152),
            Question("disagree", "max", _DISAGREE, 0.15607306398806395),
            Question("steps_max", "max", '"finished"', 1083, "steps"),
        ],
    ),
    "consensus.6": Case(
        "consensus.6.prism",
        "K=2",
        [
            Question("disagree", "max", _DISAGREE, 0.36364474956290604),
            Question("steps_max", "max", '"finished"', 867, "steps"),
        ],
    ),
    "csma.3-4": Case(
        "csma.3-4.prism",
        "",
        [
            Question(
                "all_before_max",
                "max",
                '"all_delivered"',
                0.9324469288458124,
                avoid='"collision_max_backoff"',
            ),
            Question("time_max", "max", '"all_delivered"', 116.81825582998482, "time"),
        ],
    ),
    "firewire": Case(
        "firewire.false.prism",
        "delay=36,deadline=800",
        [
            Question("time_max", "max", '"done"', 365, "time"),
            Question("time_min", "min", '"done"', 553 / 4, "time"),
            Question("time_sending", "max", '"done"', 809 / 4, "time_sending"),
        ],
    ),
    "wlan.5": Case(
        "wlan.5.prism",
        "COL=0",
        [
            Question("cost_max", "max", _SENT, 227297.02701182602, "cost"),
            Question("cost_min", "min", _SENT, 7625, "cost"),
        ],
    ),
    "zeroconf": Case(
        "zeroconf.prism",
        "N=1000,K=8,reset=false",
        [
            Question("correct_max", "max", _CONFIGURED, 4.80141363507243e-08),
            Question("correct_min", "min", _CONFIGURED, 5.040105212929839e-09),
        ],
    ),
}
