#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>

namespace sluice {

/// The caller's array of 32- or 64-bit indices. It is neither copied nor written.
class Indices {
 public:
  Indices() = default;

  template <std::signed_integral I>
  Indices(const I* data, std::size_t size) : data_(data), size_(size), wide_(sizeof(I) == 8) {
    static_assert(sizeof(I) == 4 || sizeof(I) == 8, "indices have 32 or 64 bits");
  }

  /// From a vector, an array or a span.
  template <class Range, class = decltype(std::data(std::declval<const Range&>()))>
  Indices(const Range& range) : Indices(std::data(range), std::size(range)) {}

  std::size_t size() const { return size_; }
  std::int64_t operator[](std::size_t k) const {
    return wide_ ? static_cast<const std::int64_t*>(data_)[k] : static_cast<const std::int32_t*>(data_)[k];
  }

 private:
  const void* data_ = nullptr;
  std::size_t size_ = 0;
  bool wide_ = false;
};

/// Where the entries of a square matrix stand, counted from 0. They may come in any order, and duplicates are summed.
struct Pattern {
  enum class Layout { csr, csc, triplets };
  /// Unless it is `general`, the entries are the lower or the upper triangle of such a matrix, with its diagonal.
  enum class Symmetry { general, symmetric, hermitian };

  Layout layout = Layout::csr;
  std::int64_t order = 0;
  Indices outer;  ///< The starts of the rows (CSR) or columns (CSC), or the row of each triplet.
  Indices inner;  ///< The column (CSR, triplets) or row (CSC) of each entry.
  Symmetry symmetry = Symmetry::general;

  /// The same entries, as one triangle.
  Pattern triangle_of(Symmetry kind) const { return {layout, order, outer, inner, kind}; }

  static Pattern csr(std::int64_t order, Indices starts, Indices cols) { return {Layout::csr, order, starts, cols}; }
  static Pattern csc(std::int64_t order, Indices starts, Indices rows) { return {Layout::csc, order, starts, rows}; }
  static Pattern triplets(std::int64_t order, Indices rows, Indices cols) {
    return {Layout::triplets, order, rows, cols};
  }
};

}  // namespace sluice
