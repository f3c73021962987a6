"""Elevator or stairs? A model written as rows, solved, explained and compared with a habit."""

import bellmanite as bm

robot = bm.Mdp.from_rows(
    [
        # state, action, next state, probability, reward
        ("lobby", "call_elevator", "elevator", 0.7, -1),
        ("lobby", "call_elevator", "lobby", 0.3, -1),
        ("lobby", "take_stairs", "landing", 1.0, -3),
        ("landing", "take_stairs", "office", 1.0, 17),
        ("elevator", "ride", "office", 1.0, 19),
    ],
    start="lobby",
)
criterion = bm.Discounted(0.95)

best = bm.solve(robot, criterion)
print(best.explain("lobby"))

habit = {"lobby": "take_stairs", "landing": "take_stairs", "elevator": "ride"}
result = bm.evaluate(robot, habit, criterion)
print(f"\nAlways taking the stairs loses {result.loss[robot.state_index('lobby')]:.2f}.")
