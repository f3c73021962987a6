#include "bellmanite/cancellation.hpp"

#include <utility>

#include "base/cancellation.hpp"

namespace bellmanite {
namespace {

thread_local detail::Monitor* innermost_monitor = nullptr;

}  // namespace

struct Cancellation::Scope {
  SolveOptions options;
  detail::Monitor monitor{options};
  detail::Monitor* outer = innermost_monitor;
};

Cancellation::Cancellation(std::function<void()> check) : scope_(std::make_unique<Scope>()) {
  scope_->options.progress = [check = std::move(check)](const Progress&) { check(); };
  innermost_monitor = &scope_->monitor;
}

Cancellation::~Cancellation() { innermost_monitor = scope_->outer; }

detail::Monitor* detail::cancelling_monitor() { return innermost_monitor; }

}  // namespace bellmanite
