#pragma once

#include <functional>
#include <memory>

namespace bellmanite {

/// Lets a thread cancel the calls that have no `progress` option, such as those that build a model.
///
///     const Cancellation scope([&] { if (stop) throw Stopped(); });
///     const Mdp mdp = Mdp::from_rows(rows);
///
/// While it lives, such calls on its thread call `check` about ten times a second, and end with
/// whatever that throws. Scopes may nest, and the innermost counts.
class Cancellation {
 public:
  explicit Cancellation(std::function<void()> check);
  Cancellation(const Cancellation&) = delete;
  Cancellation& operator=(const Cancellation&) = delete;
  ~Cancellation();

 private:
  struct Scope;
  std::unique_ptr<Scope> scope_;
};

}  // namespace bellmanite
