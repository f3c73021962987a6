#include "backends/cuda/device.hpp"

#include <charconv>
#include <cstring>
#include <string_view>

#include "base/refuse.hpp"
#include "base/team.hpp"

namespace bellmanite::cuda {
namespace {

using detail::refuse;

constexpr double kGigabyte = 1e9;

/// One thread copies more slowly than the bus does.
void copy(std::byte* to, const std::byte* from, std::size_t bytes, detail::Team& team) {
  constexpr std::int64_t kBytesInTask = 1 << 18;
  team.split(static_cast<std::int64_t>(bytes), kBytesInTask,
             [&](std::int64_t begin, std::int64_t end) {
               std::memcpy(to + begin, from + begin, end - begin);
             });
}

std::optional<int> ordinal_in(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda") return std::nullopt;
  if (name.starts_with(kPrefix)) {
    int ordinal = 0;
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + kPrefix.size(), last, ordinal);
    if (error == std::errc() && end == last && ordinal >= 0) return ordinal;
  }
  refuse("unknown device '{}'; choose from cpu, cuda, cuda:N and emulated", name);
}

}  // namespace

void Device::upload(void* to, std::span<const std::byte> from, detail::Team& team) {
  int slot = 0;
  for (std::size_t done = 0; done < from.size(); done += slot_bytes(), slot = 1 - slot) {
    const std::size_t bytes = std::min(slot_bytes(), from.size() - done);
    copy(await_slot(slot), from.data() + done, bytes, team);
    queue_upload(slot, static_cast<std::byte*>(to) + done, bytes);
  }
}

void Device::download(std::span<std::byte> to, const void* from, detail::Team& team) {
  const auto bytes_at = [&](std::size_t done) { return std::min(slot_bytes(), to.size() - done); };
  const auto ask = [&](int slot, std::size_t done) {
    if (done >= to.size()) return;
    queue_download(slot, static_cast<const std::byte*>(from) + done, bytes_at(done));
  };
  int slot = 0;
  ask(slot, 0);
  for (std::size_t done = 0; done < to.size(); done += slot_bytes(), slot = 1 - slot) {
    ask(1 - slot, done + slot_bytes());
    copy(to.data() + done, await_slot(slot), bytes_at(done), team);
  }
}

void Device::require_room(double bytes, double states, double transitions) const {
  const auto room = static_cast<double>(free_bytes());
  if (bytes <= room) return;
  refuse(
      "a model of {:.0f} states and {:.0f} transitions needs {:.3g} GB on {}, which has {:.3g} GB "
      "free; solve it on the CPU",
      states, transitions, bytes / kGigabyte, name(), room / kGigabyte);
}

void Device::refuse_allocation(std::size_t bytes) const {
  refuse("the solve needs {:.3g} GB more on {}, which has {:.3g} GB free",
         static_cast<double>(bytes) / kGigabyte, name(),
         static_cast<double>(free_bytes()) / kGigabyte);
}

std::unique_ptr<Device> open_device(const std::string& name) {
  if (name == "cpu") return nullptr;
  if (name == "emulated") return open_emulated_device();
  [[maybe_unused]] const std::optional<int> ordinal = ordinal_in(name);
#ifdef BELLMANITE_WITH_CUDA
  return open_cuda_device(ordinal);
#else
  refuse("device {}: this build has no CUDA; install it again with nvcc 12 or later on PATH", name);
#endif
}

}  // namespace bellmanite::cuda
