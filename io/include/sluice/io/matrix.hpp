// Matrices as plain arrays. Indices count from 0, and a complex value is two doubles in a row.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace sluice::io {

using Index = std::int32_t;

inline constexpr std::int64_t largest_order = 1'000'000'000;
inline constexpr std::int64_t most_entries = 100'000'000'000;

/// Calls `body(i)` for each i below `count`, on any threads, and returns when all calls have. No body throws.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& body)>;

/// The `ParallelFor` that uses only the calling thread.
void serial_for(int count, const std::function<void(int)>& body);

/// What all three layouts have.
struct Values {
  Index rows = 0;
  Index cols = 0;
  bool complex = false;
  std::vector<double> values;

  /// The doubles in one value.
  int width() const { return complex ? 2 : 1; }
  std::int64_t entries() const { return static_cast<std::int64_t>(values.size()) / width(); }

  /// The values where they lie. T is `std::complex<double>` if `complex` is set, and `double` if not.
  template <class T>
  std::span<T> view() {
    return {reinterpret_cast<T*>(values.data()), values.size() * sizeof(double) / sizeof(T)};
  }
  template <class T>
  std::span<const T> view() const {
    return {reinterpret_cast<const T*>(values.data()), values.size() * sizeof(double) / sizeof(T)};
  }

  /// Gives real values a zero imaginary part.
  void make_complex();
};

/// Entries in any order. Duplicates stand for their sum.
struct Triplets : Values {
  std::vector<Index> row;
  std::vector<Index> col;

  /// The imaginary part is dropped unless `complex` is set.
  void add(Index i, Index j, std::complex<double> value) {
    row.push_back(i);
    col.push_back(j);
    values.push_back(value.real());
    if (complex) values.push_back(value.imag());
  }
  std::complex<double> value(std::size_t k) const {
    return complex ? std::complex(values[2 * k], values[2 * k + 1]) : values[k];
  }
  void reserve(std::size_t entries);
};

/// Compressed rows, each sorted and without duplicates.
struct Csr : Values {
  std::vector<std::int64_t> starts;
  std::vector<Index> col;
};

/// Column after column.
struct Dense : Values {};

/// Duplicates are summed in the order in which they come. Explicit zeros stay.
Csr to_csr(Triplets matrix, const ParallelFor& parallel_for = serial_for);

Dense to_dense(const Triplets& matrix);

}  // namespace sluice::io
