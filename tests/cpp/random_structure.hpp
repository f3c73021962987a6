#pragma once

// Small random structured models, with a naive Q in extended precision that shares no code with the
// library's.

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "bellmanite/structured_model.hpp"

namespace bellmanite::tests {

class RandomStructure {
 public:
  /// `widest` is the most values of a variable.
  explicit RandomStructure(std::uint64_t seed, int widest = 4) : random_(seed) {
    const int states = 1 + random_.below(3);
    const int choices = random_.below(3);
    for (int i = 0; i < states + choices + 2; ++i) {
      const bool same = i > 0 && random_.below(2) == 0;
      domains_.push_back(same ? domains_[random_.below(i)] : random_domain(widest));
      const std::string name = "v" + std::to_string(i);
      variables_.push_back(i < states             ? builder_.state(name, domains_[i])
                           : i < states + choices ? builder_.choice(name, domains_[i])
                                                  : builder_.temporary(name, domains_[i]));
      (i < states + choices ? readable_ : unset_).push_back(i);
    }
    states_ = states;
    choices_ = choices;
    const bool cycles = random_.below(3) == 0;
    const int links = 1 + random_.below(4);
    for (int link = 0; link < links; ++link) {
      random_.below(4) == 0 ? add_assignment(cycles) : add_stage(cycles);
    }
    if (cycles) add({.reads = {0}, .writes = {0}, .kind = Kind::kCycle});
  }

  [[nodiscard]] StructuredModel model() const { return builder_.build(); }

  /// NaN if the action is forbidden.
  [[nodiscard]] long double q(std::vector<double> state, const std::vector<double>& action,
                              double sign, double discount,
                              const std::vector<double>& values) const {
    state.insert(state.end(), action.begin(), action.end());
    state.resize(domains_.size());
    return rest(0, state, sign, discount, values);
  }

 private:
  enum class Kind : std::uint8_t { kChance, kAssignment, kCycle };
  struct Link {
    std::vector<int> reads{};
    std::vector<int> writes{};
    Kind kind = Kind::kChance;
    std::uint64_t seed = 0;
    bool forbids = false;
    bool narrow = false;
  };
  struct Result {
    double probability;
    double reward;
    std::vector<double> next;
  };

  Domain random_domain(int widest) {
    const int size = 1 + random_.below(widest);
    if (random_.below(3) > 0) return Domain::integers(-1, size - 2);
    std::vector<double> points{random_.uniform()};
    while (std::ssize(points) < size) points.push_back(points.back() + 0.1 + random_.uniform());
    return Domain::grid(points);
  }

  [[nodiscard]] bool is_choice(int variable) const {
    return variable >= states_ && variable < states_ + choices_;
  }

  void add_stage(bool cycles) {
    Link link{.seed = random_.bits(), .narrow = random_.below(2) == 0};
    for (const int variable : readable_) {
      if (random_.below(5) < 2) link.reads.push_back(variable);
    }
    const bool only_pays = random_.below(4) == 0;
    for (int variable = cycles ? 1 : 0; variable < std::ssize(domains_) && !only_pays; ++variable) {
      if (is_choice(variable) || random_.below(5) >= 2) continue;
      link.writes.push_back(variable);
      if (std::erase(unset_, variable) > 0) readable_.push_back(variable);
    }
    link.forbids = random_.below(3) == 0;
    add(link);
  }

  void add_assignment(bool cycles) {
    Link link{.kind = Kind::kAssignment};
    for (int to = cycles ? 1 : 0; to < states_; ++to) {
      const int from = readable_[random_.below(static_cast<int>(readable_.size()))];
      if (domains_[from] != domains_[to]) continue;
      link.reads.push_back(from);
      link.writes.push_back(to);
    }
    add(link);
  }

  void add(const Link& link) {
    links_.push_back(link);
    Stage stage{.storage = random_.below(5) == 0 ? Storage::kMatrixFree : Storage::kAuto};
    for (const int read : link.reads) stage.reads.push_back(variables_[read]);
    for (const int written : link.writes) stage.writes.push_back(variables_[written]);
    if (link.kind == Kind::kAssignment) {
      std::vector<std::pair<Variable, Variable>> pairs;
      pairs.reserve(stage.reads.size());
      for (std::size_t i = 0; i < stage.reads.size(); ++i)
        pairs.emplace_back(stage.writes[i], stage.reads[i]);
      builder_.assign(pairs);
      return;
    }
    builder_.stage(stage, [this, link](const Point& at, Outcomes& out) {
      std::vector<double> now(domains_.size());
      for (const int read : link.reads) now[read] = at[variables_[read]];
      for (const auto& [probability, reward, next] : results(link, now))
        out.add(probability, reward, next);
    });
  }

  [[nodiscard]] std::int32_t position(int variable, double value) const {
    const std::span<const double> points = domains_[variable].values();
    return static_cast<std::int32_t>(std::ranges::lower_bound(points, value) - points.begin());
  }

  [[nodiscard]] std::vector<Result> results(const Link& link,
                                            const std::vector<double>& now) const {
    if (link.kind == Kind::kCycle) {
      return {{1, 0, {domains_[0][(position(0, now[0]) + 1) % domains_[0].size()]}}};
    }
    std::vector<double> copied;
    std::uint64_t key = link.seed;
    bool first_action = true;
    for (const int read : link.reads) {
      copied.push_back(now[read]);
      key = detail::RandomStream(key + position(read, now[read])).bits();
      first_action = first_action && (!is_choice(read) || position(read, now[read]) == 0);
    }
    if (link.kind == Kind::kAssignment) return {{1, 0, copied}};
    detail::RandomStream random(key);
    if (link.forbids && !first_action && random.below(4) == 0) return {};
    std::vector<Result> found(1 + random.below(3));
    double sum = 0;
    for (Result& result : found) {
      sum += result.probability = 0.1 + random.uniform();
      result.reward = 3 * random.uniform() - 1;
      // A narrow stage reaches only a few combinations of what it writes.
      detail::RandomStream place(link.narrow ? link.seed + random.below(3) : random.bits());
      for (const int written : link.writes) {
        const Domain& domain = domains_[written];
        const double between = std::lerp(domain[0], domain.values().back(), place.uniform());
        result.next.push_back(domain.is_grid() ? between : domain[place.below(domain.size())]);
      }
    }
    for (Result& result : found) result.probability /= sum;
    return found;
  }

  [[nodiscard]] long double rest(std::size_t index, const std::vector<double>& now, double sign,
                                 double discount, const std::vector<double>& values) const {
    if (index == links_.size()) {
      std::size_t state = 0;
      for (int i = 0; i < states_; ++i) state = state * domains_[i].size() + position(i, now[i]);
      return static_cast<long double>(discount) * values[state];
    }
    const Link& link = links_[index];
    const auto interpolate = [&](const auto& self, std::vector<double> next,
                                 std::size_t from) -> long double {
      if (from == link.writes.size()) return rest(index + 1, next, sign, discount, values);
      const int variable = link.writes[from];
      const long double value = next[variable];
      const std::int32_t above = position(variable, next[variable]);
      const long double high = next[variable] = domains_[variable][above];
      const long double at_high = self(self, next, from + 1);
      if (high == value) return at_high;
      const long double low = next[variable] = domains_[variable][above - 1];
      return ((high - value) * self(self, next, from + 1) + (value - low) * at_high) / (high - low);
    };
    long double sum = 0;
    long double total = 0;
    for (const Result& result : results(link, now)) {
      std::vector<double> next = now;
      for (std::size_t i = 0; i < link.writes.size(); ++i) next[link.writes[i]] = result.next[i];
      sum += result.probability * (sign * result.reward + interpolate(interpolate, next, 0));
      total += result.probability;
    }
    return total == 0 ? std::numeric_limits<long double>::quiet_NaN() : sum / total;
  }

  detail::RandomStream random_;
  StructuredBuilder builder_;
  int states_ = 0;
  int choices_ = 0;
  std::vector<Domain> domains_;
  std::vector<Variable> variables_;
  std::vector<int> readable_;
  std::vector<int> unset_;
  std::vector<Link> links_;
};

}  // namespace bellmanite::tests
