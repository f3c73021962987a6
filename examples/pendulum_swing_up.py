"""Swings a pendulum up with a motor too weak to lift it, by iterative LQR, and holds it by LQR."""

import numpy as np

import bellmanite as bm

STEP = 0.05  # Seconds.
GRAVITY = 9.81  # Over the length. Holding the pendulum level would take this much torque.
MOST_TORQUE = 3.0
UPRIGHT = np.array([np.pi, 0.0])


def move(state, torque, friction=0.1):
    """The state is the angle from hanging straight down, and its speed."""
    angle, speed = state
    speed = speed + STEP * (torque[0] - GRAVITY * np.sin(angle) - friction * speed)
    return np.array([angle + STEP * speed, speed])


def stickier(state, torque):
    return move(state, torque, friction=0.12)


def main():
    plan = bm.control.ilqr(
        move,
        lambda state, torque: STEP * torque[0] ** 2,
        start=[0, 0],
        horizon=120,
        terminal_cost=lambda state: 1000 * np.sum((state - UPRIGHT) ** 2),
        low=-MOST_TORQUE,
        high=MOST_TORQUE,
        vectorized=True,
    )
    print(plan)
    swings = np.count_nonzero(np.diff(np.sign(plan.states[1:-10, 1])))
    print(f"It turns back {swings} times, and ends at an angle of {plan.states[-1, 0]:.3f}")

    run = plan.simulate(dynamics=stickier)
    print(f"With a fifth more friction, its feedback still ends at {run.states[-1, 0]:.3f}")

    A, B = [[0, 1], [GRAVITY, -0.1]], [0, 1]
    balance = bm.control.lqr(A, B, Q=np.eye(2), R=1, discrete=False)
    state = run.states[-1]
    for _ in range(60):
        state = stickier(
            state, np.clip(balance.control(state - UPRIGHT), -MOST_TORQUE, MOST_TORQUE)
        )
    print(f"After three seconds of LQR it is {abs(state[0] - np.pi):.1e} from upright")
    return plan, run, state


if __name__ == "__main__":
    main()
