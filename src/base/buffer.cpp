#include "base/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "base/refuse.hpp"

namespace bellmanite::detail {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

bool is_large(std::size_t bytes) { return bytes >= kHugePage / 2; }

// The end of a block is worth a huge page once it fills half of one.
std::size_t mapped_size(std::size_t bytes) {
  constexpr std::size_t kAnyPage = std::size_t{64} << 10;
  const std::size_t unit = is_large(bytes % kHugePage) ? kHugePage : kAnyPage;
  return (bytes + unit - 1) / unit * unit;
}

std::size_t gap_to_huge_page(const void* memory) {
  return -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
}

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  const std::size_t gap = gap_to_huge_page(memory);
  if (bytes < gap + kHugePage) return;
  madvise(static_cast<char*>(memory) + gap, (bytes - gap) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

void populate(void* memory, std::size_t bytes, Team& team) {
  team.split(static_cast<std::int64_t>(bytes), kHugePage,
             [&](std::int64_t begin, std::int64_t end) {
               constexpr std::int64_t kPage = 4096;
               for (std::int64_t at = begin; at < end; at += kPage)
                 static_cast<volatile char*>(memory)[at] = 0;
             });
}

void* allocate(std::size_t bytes) {
  if (!is_large(bytes)) return ::operator new(bytes);
  const std::size_t size = mapped_size(bytes);
  void* const mapping =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  const std::size_t gap = gap_to_huge_page(mapping);
  char* const memory = static_cast<char*>(mapping) + gap;
  if (gap > 0) munmap(mapping, gap);
  munmap(memory + size, kHugePage - gap);
  prefer_huge_pages(memory, size);
  return memory;
}

void release(void* memory, std::size_t bytes) noexcept {
  if (is_large(bytes)) {
    munmap(memory, mapped_size(bytes));
  } else {
    ::operator delete(memory);
  }
}

void require_memory(double bytes, const char* purpose) {
  if (bytes < 1e8) return;
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes > installed) {
    refuse("{} needs {:.1f} GB of memory, and this machine has {:.1f} GB", purpose, bytes / 1e9,
           installed / 1e9);
  }
}

}  // namespace bellmanite::detail
