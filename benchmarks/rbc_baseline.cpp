// The RBC model by the algorithm of Aruoba and Fernandez-Villaverde, "A Comparison of Programming
// Languages in Economics": value iteration from 0, in which each state's search starts at the last
// state's choice and stops when Q first falls. It ends when no value changes by more than 1e-7.
//
// usage: rbc_baseline POINTS [raw]     "raw" leaves the row that sums to 1.0001 as published
// It prints the seconds, the iterations, and then each state's value and choice.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const int points = std::stoi(argv[1]);
  const auto start = std::chrono::steady_clock::now();

  constexpr int kShocks = 5;
  constexpr double kShare = 0.33333333333;
  constexpr double kDiscount = 0.95;
  using Row = std::array<double, kShocks>;
  const Row productivity{0.9792, 0.9896, 1, 1.0106, 1.0212};
  std::array<Row, kShocks> transitions{{{0.9727, 0.0273, 0, 0, 0},
                                        {0.0041, 0.9806, 0.0153, 0, 0},
                                        {0, 0.0082, 0.9837, 0.0082, 0},
                                        {0, 0, 0.0153, 0.9806, 0.0041},
                                        {0, 0, 0, 0.0273, 0.9727}}};
  if (argc == 2) {
    for (double& chance : transitions[2]) chance /= 1.0001;
  }

  const double steady_state = std::pow(kShare * kDiscount, 1 / (1 - kShare));
  std::vector<double> capital(points);
  std::vector<Row> output(points);
  for (int k = 0; k < points; ++k) {
    capital[k] = steady_state / 2 + 1e-5 * (17820.0 / points) * k;
    for (int z = 0; z < kShocks; ++z) output[k][z] = productivity[z] * std::pow(capital[k], kShare);
  }

  std::vector<Row> values(points);
  std::vector<Row> expected(points);
  std::vector<std::array<int, kShocks>> choices(points);
  int iterations = 0;
  for (double change = 1; change > 1e-7; ++iterations) {
    for (int k = 0; k < points; ++k) {
      for (int z = 0; z < kShocks; ++z) {
        double sum = 0;
        for (int next = 0; next < kShocks; ++next) sum += transitions[z][next] * values[k][next];
        expected[k][z] = sum;
      }
    }
    change = 0;
    for (int z = 0; z < kShocks; ++z) {
      int choice = 0;
      for (int k = 0; k < points; ++k) {
        double best = -HUGE_VAL;
        for (int next = choice; next < points; ++next) {
          const double q = (1 - kDiscount) * std::log(output[k][z] - capital[next]) +
                           kDiscount * expected[next][z];
          if (q <= best) break;
          best = q;
          choice = next;
        }
        change = std::max(change, std::abs(best - values[k][z]));
        values[k][z] = best;
        choices[k][z] = choice;
      }
    }
  }

  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("%.6f %d\n", taken.count(), iterations);
  for (int z = 0; z < kShocks; ++z) {
    for (int k = 0; k < points; ++k) std::printf("%.17g %d\n", values[k][z], choices[k][z]);
  }
}
