#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "solvers/checkpoint/digest.hpp"

namespace bellmanite::detail {

/// A checkpoint's file, locked against other solves and replaced only as a whole. The system drops
/// the lock with the process, however that ends. Whatever goes wrong is an InputError.
class OwnedFile {
 public:
  /// The file need not exist.
  explicit OwnedFile(const std::string& path);

  /// The bytes not yet read.
  [[nodiscard]] std::uint64_t remaining() const { return remaining_; }
  /// Refuses to go past the end.
  void read(std::span<std::byte> out);
  /// After a crash or a power cut, the file has either its old contents or these.
  void replace(std::span<const Bytes> parts);
  void remove() const;

  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  class Descriptor {
   public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
      std::swap(number_, other.number_);
      return *this;
    }
    ~Descriptor();

    [[nodiscard]] int number() const { return number_; }
    [[nodiscard]] bool is_open() const { return number_ >= 0; }
    /// Whether the path leads to this file; or if none is open, to none.
    [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

   private:
    int number_;
  };

  void require(bool succeeded) const;
  /// Returns the file's size.
  std::uint64_t lock(const Descriptor& file, const std::filesystem::path& path) const;
  void write(const Descriptor& draft, std::span<const Bytes> parts) const;

  std::string name_;
  std::filesystem::path path_;
  Descriptor file_;
  std::uint64_t remaining_ = 0;
};

}  // namespace bellmanite::detail
