#include "solvers/checkpoint/checkpoint.hpp"

#include <exception>

#include "base/refuse.hpp"

namespace bellmanite::detail {
namespace {

constexpr std::array<char, 24> kMagic{"Bellmanite checkpoint\n"};
constexpr std::uint64_t kVersion = 1;

/// Over bytes however they are cut into parts.
class Checksum {
 public:
  void add(Bytes bytes) {
    constexpr std::size_t kBlock = 1 << 16;
    while (!bytes.empty()) {
      const Bytes piece = bytes.first(std::min(bytes.size(), kBlock - block_.size()));
      block_.insert(block_.end(), piece.begin(), piece.end());
      bytes = bytes.subspan(piece.size());
      if (block_.size() < kBlock) return;
      digest_.add(block_);
      block_.clear();
    }
  }
  [[nodiscard]] std::uint64_t value() const { return Digest(digest_).add(block_).value; }

 private:
  Digest digest_;
  std::vector<std::byte> block_;
};

}  // namespace

Checkpoint::Checkpoint(const std::string& path, Digest model, Digest question, std::int64_t states,
                       const SolveOptions& options, Context& context)
    : file_(path),
      header_{kMagic, kVersion, context.team.ranks().sum(model).value,
              context.team.ranks().sum(question).value},
      states_(states),
      interval_(options.checkpoint_seconds),
      context_(context) {
  if (file_.remaining() > 0) load();
  // A place that cannot be written should fail now, and not after the work.
  write({}, {});
  context.checkpoint = this;
}

Checkpoint::~Checkpoint() {
  context_.checkpoint = nullptr;
  // A question that was refused must not keep its correction from using the path.
  if (std::uncaught_exceptions() > 0 && !holds_work_) file_.remove();
}

void Checkpoint::load() {
  constexpr const char* kDamaged = "it is damaged; delete it to start again";
  Checksum checksum;
  const auto take = [&](std::span<std::byte> out) {
    file_.read(out);
    checksum.add(out);
  };
  Header found{};
  if (file_.remaining() >= sizeof(found.magic)) take(bytes_of(found.magic));
  if (found.magic != kMagic) file_.refuse("this file is not a checkpoint, and is left as it is");
  take(bytes_of(found).subspan(sizeof(found.magic)));
  if (found.version != kVersion) {
    file_.refuse(
        fmt::format("it has format {}, and this release reads {}", found.version, kVersion));
  }
  if (found.model != header_.model) {
    file_.refuse("it belongs to another model or reward; delete it, or choose another path");
  }
  if (found.question != header_.question) {
    file_.refuse(
        "it belongs to another criterion, direction or policy; delete it, or choose another path");
  }
  require_memory(static_cast<double>(file_.remaining()), "reading the checkpoint");
  std::uint64_t recorded = 0;
  while (file_.remaining() > sizeof(recorded)) {
    std::array<std::uint64_t, 2> key_and_size{};
    take(bytes_of(key_and_size));
    const auto [key, size] = key_and_size;
    if (size > file_.remaining()) file_.refuse(kDamaged);
    take((sections_[key] = {std::vector<std::byte>(size), size}).bytes);
  }
  file_.read(bytes_of(recorded));
  if (recorded != checksum.value()) file_.refuse(kDamaged);
}

void Checkpoint::write(Key key, std::span<const Bytes> parts) {
  constexpr double kLeastSeconds = 10;
  constexpr double kWorkForEachWrite = 20;
  const double start = context_.monitor.seconds();
  std::vector<Bytes> all{bytes_of(header_)};
  std::vector<std::array<std::uint64_t, 2>> labels;
  labels.reserve(sections_.size() + 1);
  const auto append = [&](Key name, std::span<const Bytes> contents) {
    labels.push_back({name, 0});
    all.emplace_back(bytes_of(labels.back()));
    for (const Bytes part : contents) labels.back()[1] += all.emplace_back(part).size();
  };
  for (const auto& [name, section] : sections_) append(name, std::array{Bytes(section.bytes)});
  if (!parts.empty()) append(key, parts);
  Checksum checksum;
  for (const Bytes part : all) checksum.add(part);
  const std::uint64_t sum = checksum.value();
  all.push_back(bytes_of(sum));
  file_.replace(all);
  holds_work_ = !labels.empty();
  const double end = context_.monitor.seconds();
  next_time_ = end + interval_.value_or(std::max(kLeastSeconds, kWorkForEachWrite * (end - start)));
}

bool Checkpoint::read(Key key, std::span<const std::span<std::byte>> parts) {
  const auto found = sections_.find(key);
  if (found == sections_.end() || found->second.unread == 0) return false;
  auto& [bytes, unread] = found->second;
  for (const std::span<std::byte> part : parts) {
    if (part.size() > unread) file_.refuse("it does not fit this solve; delete it to start again");
    std::ranges::copy(Bytes(bytes).last(unread).first(part.size()), part.begin());
    unread -= part.size();
  }
  context_.note("resumed from a checkpoint");
  return true;
}

SavedValues::SavedValues(std::string_view loop, Operator& op, Context& context)
    : op_(op), checkpoint_(context.checkpoint) {
  const EquationFacts& facts = op.facts();
  if (checkpoint_ == nullptr || !checkpoint_->is_major(facts.states)) {
    checkpoint_ = nullptr;
    return;
  }
  key_ = Digest().add(loop, facts.states, facts.pairs, facts.rewards.low, facts.rewards.high).value;
  checkpoint_->restore(key_, op.values());
}

void SavedValues::save_if_due() const {
  if (checkpoint_ != nullptr && checkpoint_->due()) save();
}

void SavedValues::save() const {
  if (checkpoint_ != nullptr) checkpoint_->keep(key_, op_.values());
}

}  // namespace bellmanite::detail
