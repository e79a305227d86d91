// Host memory straight from the system.
#pragma once

#include <cstddef>
#include <span>

namespace sluice::runtime::detail {

constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Address space that is aligned to, and advised to use, huge pages. A page takes memory when it is first touched.
class Mapping {
 public:
  /// Empty if the system refuses. Its first `small_page_bytes` keep to small pages.
  explicit Mapping(std::size_t bytes, std::size_t small_page_bytes = 0);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::span<std::byte> range() const { return range_; }

 private:
  std::span<std::byte> mapped_;
  std::span<std::byte> range_;
};

}  // namespace sluice::runtime::detail
