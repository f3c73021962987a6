// When should a machine be repaired?

#include <bellmanite/bellmanite.hpp>
#include <iostream>

int main() {
  bellmanite::MdpBuilder builder;
  // state, action, next state, probability, reward
  builder.add("new", "run", "new", 0.9, 10);
  builder.add("new", "run", "worn", 0.1, 10);
  builder.add("worn", "run", "worn", 0.7, 6);
  builder.add("worn", "run", "broken", 0.3, 6);
  builder.add("worn", "repair", "new", 1.0, -5);
  builder.add("broken", "repair", "new", 1.0, -40);

  const auto best = bellmanite::solve(builder.build(), bellmanite::Discounted(0.95));

  for (const char* state : {"new", "worn", "broken"}) {
    if (const auto action = best.action(state)) {
      std::cout << state << ": " << action->text() << ", worth " << best.value(state) << '\n';
    }
  }
  std::cout << "error at most " << best.error_bound << '\n';
}
