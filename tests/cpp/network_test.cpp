#include "network/network.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "bellmanite/errors.hpp"
#include "bellmanite/learn.hpp"
#include "learn/neural/builtin_network.hpp"
#include "learn/neural/replay.hpp"
#include "network/adam.hpp"

namespace bellmanite::network {
namespace {

using learn::Random;
using learn::detail::Replay;
using Doubles = std::vector<double>;

std::vector<float> noise(std::int64_t count, Random& random) {
  std::vector<float> numbers(count);
  for (float& number : numbers) number = static_cast<float>(random.uniform(-1, 1));
  return numbers;
}

/// One row through the layers by their definition, in doubles and with channels first.
Doubles plain_outputs(const std::vector<NetworkLayer>& layers, Image image, const float* inputs) {
  const int area = image.height * image.width;
  Doubles values(area * image.channels);
  for (int at = 0; at < std::ssize(values); ++at) {
    values[at] = inputs[image.channels_first ? at : at % area * image.channels + at / area];
  }
  for (const NetworkLayer& layer : layers) {
    if (layer.shape.size() == 2) image = {1, 1, layer.shape[1]};
    const int side = layer.shape.size() == 2 ? 1 : layer.shape[2];
    const Image made{(image.height - side) / layer.stride + 1,
                     (image.width - side) / layer.stride + 1, layer.shape[0]};
    const int depth = image.channels * side * side;
    Doubles next;
    for (int unit = 0; unit < made.channels; ++unit) {
      for (int at = 0; at < made.height * made.width; ++at) {
        double sum = layer.biases[unit];
        for (int k = 0; k < depth; ++k) {
          const int row = at / made.width * layer.stride + k / side % side;
          const int column = at % made.width * layer.stride + k % side;
          sum += layer.weights[unit * depth + k] *
                 values[(k / (side * side) * image.height + row) * image.width + column];
        }
        next.push_back(&layer == &layers.back() ? sum : std::max(sum, 0.0));
      }
    }
    values = next;
    image = made;
  }
  return values;
}

TEST(Network, MatchesItsDefinitionAndItsNumericalGradient) {
  const std::vector<std::pair<Shape, int>> cases{
      {{{1, 1, 3}, {}, {}, 2}, 1},
      {{{1, 1, 5}, {}, {150, 7}, 3}, 1},
      {{{1, 1, 4}, {}, {33, 100}, 18}, 15},
      {{{5, 6, 2}, {{3, 3, 1}}, {9}, 3}, 7},
      {{{9, 8, 3, true}, {{17, 3, 2}, {4, 2, 1}}, {5}, 2}, 3},
      {{{8, 8, 1}, {{2, 2, 1}, {3, 3, 2}}, {}, 2}, 2}};
  Random random(1);
  for (const auto& [shape, rows] : cases) {
    const int size = shape.input.height * shape.input.width * shape.input.channels;
    const std::vector<float> inputs = noise(rows * size, random);
    const std::vector<float> slopes = noise(rows * shape.outputs, random);
    const Floats weights = Network(shape, 1).initial_weights(random.bits());
    std::vector<NetworkLayer> layers = Network(shape, 1).layers_of(weights);
    const auto loss = [&, input = shape.input, count = rows] {
      double sum = 0;
      for (int row = 0, at = 0; row < count; ++row) {
        for (const double q : plain_outputs(layers, input, &inputs[row * size])) {
          sum += q * slopes[at++];
        }
      }
      return sum;
    };
    std::vector<std::vector<NetworkLayer>> gradients;
    for (const InstructionSet set : available_instruction_sets()) {
      Network network(shape, rows + 2, kernels::table_for<Kernels>(set));
      const float* outputs = network.forward(weights, inputs.data(), rows);
      for (int row = 0; row < rows; ++row) {
        const Doubles plain = plain_outputs(layers, shape.input, &inputs[row * size]);
        for (int unit = 0; unit < shape.outputs; ++unit) {
          const int at = row * network.output_stride() + unit;
          ASSERT_NEAR(outputs[at], plain[unit], 1e-5);
          network.output_gradient()[at] = slopes[row * shape.outputs + unit];
        }
      }
      Floats gradient(network.size());
      network.backward(weights, inputs.data(), rows, gradient);
      gradients.push_back(network.layers_of(gradient));
      EXPECT_TRUE(std::ranges::equal(network.weights_of(gradients.back()).all(), gradient.all()))
          << "the padding has a gradient";
    }
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      for (const auto part : {&NetworkLayer::weights, &NetworkLayer::biases}) {
        std::vector<float>& numbers = layers[layer].*part;
        for (int trial = 0; trial < 12; ++trial) {
          const int at = random.below(static_cast<int>(numbers.size()));
          const float kept = numbers[at];
          const double high = numbers[at] = kept + 1e-6F;
          const double above = loss();
          const double low = numbers[at] = kept - 1e-6F;
          const double slope = (above - loss()) / (high - low);
          numbers[at] = kept;
          for (const auto& found : gradients) EXPECT_NEAR((found[layer].*part)[at], slope, 2e-5);
        }
      }
    }
  }
}

TEST(Network, AdamFollowsThePapersRecurrence) {
  for (const InstructionSet set : available_instruction_sets()) {
    Random random(2);
    Floats weights(32);
    Floats gradient(32);
    Adam adam(32);
    std::array<double, 32> plain{};
    std::array<double, 32> first{};
    std::array<double, 32> second{};
    for (int step = 1; step <= 50; ++step) {
      std::ranges::copy(noise(31, random), gradient.data());
      adam.step(kernels::table_for<Kernels>(set), weights, gradient, 0.01, 3.2);
      double squares = 0;
      for (const double slope : gradient.all()) squares += slope * slope;
      for (int at = 0; at < 32; ++at) {
        const double slope = gradient.data()[at] * std::min(1.0, 3.2 / std::sqrt(squares));
        first[at] = 0.9 * first[at] + 0.1 * slope;
        second[at] = 0.999 * second[at] + 0.001 * slope * slope;
        plain[at] -= 0.01 * first[at] / (1 - std::pow(0.9, step)) /
                     (std::sqrt(second[at] / (1 - std::pow(0.999, step))) + 1e-8);
        ASSERT_NEAR(weights.data()[at], plain[at], 1e-6);
      }
    }
    EXPECT_EQ(weights.data()[31], 0);
  }
}

TEST(Network, RefusesShapesThatCannotBe) {
  EXPECT_THROW(Network({{1, 1, 4}, {}, {0}, 2}, 1), InputError);
  EXPECT_THROW(Network({{4, 4, 1}, {{8, 5, 1}}, {}, 2}, 1), InputError);
  EXPECT_THROW(Network({{4, 4, 1}, {{8, 3, 0}}, {}, 2}, 1), InputError);
  EXPECT_THROW(Network({{1, 1, 4}, {}, {INT32_MAX}, 2}, 64), InputError);
}

// Adam's first step is against the sign of each slope, so that tells the gradient of the head.
TEST(Dqn, ADuelingHeadDescendsItsOwnValues) {
  learn::detail::BuiltinNetwork network({{1, 1, 1}, {}, {}, 4}, {.dueling = true}, 1, 3);
  const std::array<float, 1> input{0};
  std::array<float, 3> before{};
  std::array<float, 3> after{};
  network.evaluate(learn::QNetwork::Pass::kTraining, input, before);
  network.descend(std::array{0.0F, -1.0F, 0.0F}, 0.3);
  network.evaluate(learn::QNetwork::Pass::kOnline, input, after);
  // V gains 0.3, and the advantages -0.3, 0.3 and -0.3, whose mean is -0.1.
  const std::array gains{0.1, 0.7, 0.1};
  for (int action = 0; action < 3; ++action) {
    EXPECT_NEAR(after[action] - before[action], gains[action], 1e-5);
    EXPECT_NEAR(network.layers()[0].biases[action], after[action], 1e-6);
  }
}

TEST(Replay, FollowsAnEpisodeToItsEndAcrossTheRing) {
  Replay replay(5, 1, 2, false, false);
  const auto add = [&](std::uint8_t frame) { return replay.add(&frame, {}); };
  for (std::uint8_t frame = 0; frame < 7; ++frame) add(frame);
  replay.link(1, 0, 9, 0.5, 2);
  EXPECT_FALSE(replay.has_transitions()) << "its start was dropped";
  replay.link(3, 1, 1, 0.5, 5);
  replay.link(5, 0, 2, 0.5, 6);
  replay.link(4, 0, 7, 0.5, Replay::kTerminal);
  const Replay::Path cut = replay.follow(3, 9);
  EXPECT_THAT(cut, testing::FieldsAre(1, 2, 0.25, 1));
  EXPECT_EQ(*replay.frame(cut.end), 6);
  EXPECT_THAT(replay.follow(3, 1), testing::FieldsAre(1, 1, 0.5, 0));
  EXPECT_EQ(replay.follow(4, 9).end, Replay::kTerminal);
  replay.mark_random();
  replay.link(6, 1, 4, 0.5, Replay::kTerminal);
  EXPECT_EQ(replay.follow(3, 9).reward, 2);
  EXPECT_EQ(replay.follow(1, 9).reward, 4);
}

TEST(Replay, DrawsInProportionToPriority) {
  for (const bool prioritized : {false, true}) {
    Replay replay(7, 1, 1, false, prioritized);
    for (std::uint8_t frame = 0; frame < 9; ++frame) {
      replay.add(&frame, {});
      if (frame > 0) replay.link(frame - 1, 0, 0, 1, frame);
    }
    for (const int slot : {0, 2, 3, 4, 5, 6}) replay.set_priority(slot, slot + 1);
    Random random(4);
    Doubles shares(7);
    for (int draw = 0; draw < 50'000; ++draw) shares[replay.draw(random)] += 1.0 / 50'000;
    for (const int slot : {0, 2, 3, 4, 5, 6}) {
      EXPECT_NEAR(shares[slot], prioritized ? (slot + 1) / 26.0 : 1 / 6.0, 0.008);
    }
    EXPECT_EQ(shares[1], 0) << "the newest observation has led nowhere yet";
  }
}

TEST(Dqn, ResumesExactlyAndSurvivesDamagedCheckpoints) {
  const learn::Dqn small{.network = {.hidden = std::vector{8}, .dueling = true},
                         .n = 2,
                         .prioritized = true,
                         .batch_size = 4,
                         .buffer_size = 50,
                         .warm_up = 10,
                         .target_every = 7};
  const learn::NeuralFittedValueIteration fitted{small.network, 20, 3, 4};
  const std::vector<std::pair<learn::Task, learn::Algorithm>> cases{
      {learn::cart_pole(), small},
      {learn::catch_game(4, 3), small},
      {learn::chain_walk(), small},
      {learn::mountain_car(), fitted},
      {learn::four_rooms(), learn::Feudal{small, 3}}};
  Random random(5);
  for (const auto& [task, method] : cases) {
    learn::Agent whole = learn::train(task, method, {}, {.steps = 101, .points = 1});
    const learn::Checkpoint saved = whole.checkpoint();
    learn::Agent resumed(task, method, {}, saved);
    whole.train({.steps = 60});
    resumed.train({.steps = 60});
    EXPECT_EQ(whole.checkpoint().bytes, resumed.checkpoint().bytes);
    EXPECT_EQ(whole.checkpoint().integers, resumed.checkpoint().integers);
    int refused = 0;
    for (int trial = 0; trial < 40; ++trial) {
      learn::Checkpoint damaged = saved;
      if (trial % 2 == 0) {
        damaged.bytes[random.below(1000)] = 0xff;
      } else {
        damaged.integers[random.below(static_cast<int>(saved.integers.size()))] += 1000;
      }
      try {
        learn::Agent(task, method, {}, damaged).train({.steps = 10});
      } catch (const InputError&) {
        ++refused;
      } catch (const learn::DivergenceError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
  }
}

}  // namespace
}  // namespace bellmanite::network
