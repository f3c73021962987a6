#include "solvers/checkpoint/owned_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/refuse.hpp"

namespace bellmanite::detail {

OwnedFile::Descriptor::~Descriptor() {
  if (!is_open()) return;
  // Closing alone would leave the lock with any process forked meanwhile.
  flock(number_, LOCK_UN);
  close(number_);
}

bool OwnedFile::Descriptor::is_at(const std::filesystem::path& path) const {
  struct stat named{};
  struct stat own{};
  if (stat(path.c_str(), &named) != 0) return !is_open();
  return fstat(number_, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

OwnedFile::OwnedFile(const std::string& path) : name_(path) {
  if (path.find('\0') != std::string::npos) detail::refuse("the checkpoint's path has a null byte");
  std::error_code error;
  path_ = std::filesystem::absolute(path, error);
  if (!error) path_ = std::filesystem::weakly_canonical(path_, error);
  if (error) refuse(error.message());
  file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
  require(file_.is_open() || errno == ENOENT);
  if (file_.is_open()) remaining_ = lock(file_, path_);
}

void OwnedFile::refuse(std::string_view cause) const {
  detail::refuse("checkpoint {}: {}", name_, cause);
}

void OwnedFile::require(bool succeeded) const {
  if (!succeeded) refuse(std::generic_category().message(errno));
}

std::uint64_t OwnedFile::lock(const Descriptor& file, const std::filesystem::path& path) const {
  struct stat facts{};
  require(fstat(file.number(), &facts) == 0);
  if (!S_ISREG(facts.st_mode)) refuse("it is not a regular file");
  // Some clusters' file systems have no locks, which is no reason to stop.
  const bool held = flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (held || !file.is_at(path)) refuse("another solve is using it");
  return facts.st_size;
}

void OwnedFile::read(std::span<std::byte> out) {
  while (!out.empty()) {
    const ssize_t count = ::read(file_.number(), out.data(), out.size());
    if (count < 0 && errno == EINTR) continue;
    require(count >= 0);
    if (count == 0) refuse("it is cut short; delete it to start again");
    out = out.subspan(count);
    remaining_ -= count;
  }
}

void OwnedFile::write(const Descriptor& draft, std::span<const Bytes> parts) const {
  require(ftruncate(draft.number(), 0) == 0);
  if (struct stat old{}; fstat(file_.number(), &old) == 0) fchmod(draft.number(), old.st_mode);
  for (Bytes part : parts) {
    while (!part.empty()) {
      const ssize_t count = ::write(draft.number(), part.data(), part.size());
      if (count < 0 && errno == EINTR) continue;
      require(count >= 0);
      part = part.subspan(count);
    }
  }
  require(fsync(draft.number()) == 0);
}

void OwnedFile::remove() const {
  if (file_.is_at(path_)) unlink(path_.c_str());
}

void OwnedFile::replace(std::span<const Bytes> parts) {
  // One name for the draft, so that what a killed solve left is used again and does not pile up.
  const std::filesystem::path draft_path =
      path_.parent_path() / fmt::format(".{}.bellmanite-part", path_.filename().string());
  Descriptor draft(open(draft_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  require(draft.is_open());
  lock(draft, draft_path);
  try {
    write(draft, parts);
    if (!file_.is_at(path_) && !Descriptor().is_at(path_)) {
      refuse("another file has taken its place, and is left as it is");
    }
    require(rename(draft_path.c_str(), path_.c_str()) == 0);
  } catch (...) {
    unlink(draft_path.c_str());
    throw;
  }
  file_ = std::move(draft);
}

}  // namespace bellmanite::detail
