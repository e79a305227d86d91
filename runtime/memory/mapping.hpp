// Host memory straight from the system.
#pragma once

#include <cstddef>
#include <span>

namespace sluice::runtime::detail {

constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Address space that is aligned to, and advised to use, huge pages. A page takes memory when it is first touched.
class Mapping {
 public:
  /// Empty if the system refuses.
  explicit Mapping(std::size_t bytes);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::span<std::byte> range() const { return range_; }

 private:
  std::span<std::byte> mapped_;
  std::span<std::byte> range_;
};

}  // namespace sluice::runtime::detail
