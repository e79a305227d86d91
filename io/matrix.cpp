#include "sluice/io/matrix.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <numeric>

namespace sluice::io {
namespace {

/// One thread fills these arrays, and the faults of small pages would take it longer than the others need to parse.
template <class T>
void reserve_huge_pages(std::vector<T>& array, std::size_t size) {
  constexpr std::uintptr_t huge_page = 2 << 20;
  array.reserve(size);
  const auto address = reinterpret_cast<std::uintptr_t>(array.data());
  const std::uintptr_t begin = (address + huge_page - 1) / huge_page * huge_page;
  const std::uintptr_t end = (address + size * sizeof(T)) / huge_page * huge_page;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

/// Moves the entries into their rows, keeping their order within each.
template <class T>
void group_by_rows(Triplets& from, Csr& to) {
  to.starts.assign(std::size_t{1} + from.rows, 0);
  if (std::is_sorted(from.row.begin(), from.row.end())) {
    auto end = from.row.begin();
    for (Index i = 0; i < from.rows; ++i) {
      end = std::find_if(end, from.row.end(), [i](Index row) { return row != i; });
      to.starts[i + 1] = end - from.row.begin();
    }
    to.col = std::move(from.col);
    to.values = std::move(from.values);
    return;
  }
  for (const Index i : from.row) ++to.starts[i + 1];
  std::partial_sum(to.starts.begin(), to.starts.end(), to.starts.begin());
  const auto scatter = [&](auto source, auto target) {
    std::vector<std::int64_t> next = to.starts;
    for (std::size_t k = 0; k < source.size(); ++k) target[next[from.row[k]]++] = source[k];
  };
  reserve_huge_pages(to.col, from.col.size());
  to.col.resize(from.col.size());
  scatter(std::span(from.col), std::span(to.col));
  from.col = std::vector<Index>();
  reserve_huge_pages(to.values, from.values.size());
  to.values.resize(from.values.size());
  scatter(from.view<T>(), to.view<T>());
}

/// Sorts the rows from `first` to `last`, and says whether any has a duplicate.
template <class T>
bool sort_rows(Csr& a, Index first, Index last) {
  const std::span<T> values = a.view<T>();
  std::vector<std::pair<Index, std::int64_t>> order;
  std::vector<T> unsorted;
  bool duplicates = false;
  for (Index i = first; i < last; ++i) {
    const std::int64_t begin = a.starts[i], end = a.starts[i + 1];
    const std::span<Index> row(a.col.data() + begin, a.col.data() + end);
    if (!std::is_sorted(row.begin(), row.end())) {
      order.clear();
      for (std::int64_t k = 0; k < end - begin; ++k) order.emplace_back(row[k], k);
      std::sort(order.begin(), order.end());
      unsorted.assign(values.begin() + begin, values.begin() + end);
      for (std::int64_t k = 0; k < end - begin; ++k) {
        row[k] = order[k].first;
        values[begin + k] = unsorted[order[k].second];
      }
    }
    duplicates = duplicates || std::adjacent_find(row.begin(), row.end()) != row.end();
  }
  return duplicates;
}

template <class T>
void sum_duplicates(Csr& a) {
  const std::span<T> values = a.view<T>();
  std::int64_t kept = 0;
  for (std::int64_t i = 0, k = 0; i < a.rows; ++i) {
    for (; k < a.starts[i + 1]; ++k) {
      if (kept > a.starts[i] && a.col[kept - 1] == a.col[k]) {
        values[kept - 1] += values[k];
      } else {
        a.col[kept] = a.col[k];
        values[kept++] = values[k];
      }
    }
    a.starts[i + 1] = kept;
  }
  a.col.resize(kept);
  a.values.resize(kept * a.width());
}

template <class T>
void compress(Triplets& from, Csr& to, const ParallelFor& parallel_for) {
  group_by_rows<T>(from, to);

  constexpr std::int64_t entries_a_part = 1 << 16;
  const int parts = static_cast<int>(to.entries() / entries_a_part + 1);
  const auto boundary = [&](int part) { return static_cast<Index>(std::int64_t{to.rows} * part / parts); };
  std::atomic<bool> duplicates = false, out_of_memory = false;
  parallel_for(parts, [&](int part) {
    try {
      if (sort_rows<T>(to, boundary(part), boundary(part + 1))) duplicates = true;
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  });
  if (out_of_memory) throw std::bad_alloc();
  if (duplicates) sum_duplicates<T>(to);
}

template <class Layout>
Layout with_shape_of(const Values& other) {
  Layout matrix;
  matrix.rows = other.rows;
  matrix.cols = other.cols;
  matrix.complex = other.complex;
  return matrix;
}

}  // namespace

void serial_for(int count, const std::function<void(int)>& body) {
  for (int i = 0; i < count; ++i) body(i);
}

void Values::make_complex() {
  if (complex) return;
  std::vector<double> pairs(2 * values.size());
  for (std::size_t k = 0; k < values.size(); ++k) pairs[2 * k] = values[k];
  values = std::move(pairs);
  complex = true;
}

void Triplets::reserve(std::size_t entries) {
  reserve_huge_pages(row, entries);
  reserve_huge_pages(col, entries);
  reserve_huge_pages(values, entries * width());
}

Csr to_csr(Triplets matrix, const ParallelFor& parallel_for) {
  auto csr = with_shape_of<Csr>(matrix);
  if (matrix.complex) {
    compress<std::complex<double>>(matrix, csr, parallel_for);
  } else {
    compress<double>(matrix, csr, parallel_for);
  }
  return csr;
}

Dense to_dense(const Triplets& matrix) {
  auto dense = with_shape_of<Dense>(matrix);
  const std::size_t rows = matrix.rows, width = matrix.width();
  dense.values.resize(rows * matrix.cols * width);
  for (std::size_t k = 0; k < matrix.values.size(); ++k) {
    double& sum = dense.values[(matrix.row[k / width] + rows * matrix.col[k / width]) * width + k % width];
    sum = sum == 0 ? matrix.values[k] : sum + matrix.values[k];  // Adding to zero would lose the sign of -0.
  }
  return dense;
}

}  // namespace sluice::io
