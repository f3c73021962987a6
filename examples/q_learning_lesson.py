"""How near does Q-learning get? Its estimates beside the exact answer, as experience grows."""

import bellmanite as bm

DISCOUNT = 0.95
maze = bm.problems.grid_world(slip=0.2)
exact = bm.solve(maze, bm.Discounted(DISCOUNT))
print(f"The best policy earns {exact.initial_value:.3f}.\n")

agent = bm.learn.q_learning(maze, discount=DISCOUNT, steps=0, seed=0)
print("    steps   it earns   largest error of its values   states with a best action")
for steps in (1_000, 10_000, 100_000, 1_000_000):
    agent.train(steps=steps - agent.steps)
    earned = bm.evaluate(maze, agent, bm.Discounted(DISCOUNT)).initial_value
    error = abs(agent.values - exact.values).max()
    cells = [cell for cell in maze.states if maze.actions_of(cell)]
    right = sum(agent.action(cell) in exact.optimal_actions(cell) for cell in cells)
    print(f"{steps:9,}   {earned:8.3f}   {error:27.3f}   {right} of {len(cells)}")

print("\nThe policy is right long before the values are.")
