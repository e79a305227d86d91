// From triplets to compressed rows.
#include <algorithm>
#include <atomic>
#include <new>
#include <numeric>
#include <utility>

#include "arrays.hpp"

namespace sluice::io {
namespace {

constexpr std::int64_t entries_a_part = 1 << 16;

/// A run of the entries in a file. Most files keep some order, so a run reaches only a narrow range of the rows.
struct Run {
  std::int64_t begin = 0, end = 0;
  Index first_row = 0, last_row = -1;
  bool is_sorted = true;
  std::vector<std::int64_t> places;  ///< For each row in its range: how many entries it has, and later where they go.

  std::int64_t rows() const { return last_row - first_row + 1; }
};

std::vector<Run> cut_into_runs(const std::vector<Index>& rows, const ParallelFor& parallel_for) {
  constexpr std::int64_t most_runs = 32;
  const std::int64_t entries = std::ssize(rows);
  std::vector<Run> runs(std::min((entries + entries_a_part - 1) / entries_a_part, most_runs));
  parallel_for(static_cast<int>(runs.size()), [&](int r) {
    const std::int64_t begin = entries * r / std::ssize(runs), end = entries * (r + 1) / std::ssize(runs);
    Index first = rows[begin], last = first, descents = 0;
    for (std::int64_t k = std::max<std::int64_t>(begin, 1); k < end; ++k) {
      first = std::min(first, rows[k]);
      last = std::max(last, rows[k]);
      descents |= rows[k] < rows[k - 1];
    }
    runs[r] = {begin, end, first, last, descents == 0, {}};
  });
  return runs;
}

/// Joins runs in pairs until their counts take no more memory than the row indices, or only one run is left.
void join_wide_runs(std::vector<Run>& runs) {
  const auto add_rows = [](std::int64_t sum, const Run& run) { return sum + run.rows(); };
  while (runs.size() > 1 &&
         2 * std::accumulate(runs.begin(), runs.end(), std::int64_t{0}, add_rows) > runs.back().end) {
    for (std::size_t r = 0; r < runs.size(); r += 2) {
      const Run &a = runs[r], &b = runs[std::min(r + 1, runs.size() - 1)];
      runs[r / 2] = {a.begin, b.end, std::min(a.first_row, b.first_row), std::max(a.last_row, b.last_row), false, {}};
    }
    runs.resize((runs.size() + 1) / 2);
  }
}

/// Entries that are sorted by row stay where they are.
void adopt_sorted(Triplets& from, Csr& to) {
  auto end = from.row.begin();
  for (Index i = 0; i < from.rows; ++i) {
    end = std::find_if(end, from.row.end(), [i](Index row) { return row != i; });
    to.starts[i + 1] = end - from.row.begin();
  }
  to.col = std::move(from.col);
  to.values = std::move(from.values);
}

/// Moves the entries into their rows, keeping their order within each.
template <class T>
void group_by_rows(Triplets& from, Csr& to, const ParallelFor& parallel_for) {
  to.starts.assign(std::size_t{1} + from.rows, 0);
  std::vector<Run> runs = cut_into_runs(from.row, parallel_for);
  if (std::ranges::all_of(runs, &Run::is_sorted)) return adopt_sorted(from, to);
  join_wide_runs(runs);
  for (Run& run : runs) run.places.reserve(run.rows());
  reserve_huge_pages(to.col, from.col.size());
  reserve_huge_pages(to.values, from.values.size());
  parallel_for(2 + static_cast<int>(runs.size()), [&](int job) {
    if (job == 0) return to.values.resize(from.values.size());
    if (job == 1) return to.col.resize(from.col.size());
    Run& run = runs[job - 2];
    run.places.resize(run.rows());
    for (std::int64_t k = run.begin; k < run.end; ++k) ++run.places[from.row[k] - run.first_row];
  });
  for (Run& run : runs) {
    std::int64_t* const lengths = to.starts.data() + 1 + run.first_row;
    for (Index i = 0; i < run.rows(); ++i) run.places[i] = std::exchange(lengths[i], lengths[i] + run.places[i]);
  }
  std::partial_sum(to.starts.begin(), to.starts.end(), to.starts.begin());
  parallel_for(static_cast<int>(runs.size()), [&, source = from.view<T>(), target = to.view<T>()](int r) {
    Run& run = runs[r];
    for (Index i = 0; i < run.rows(); ++i) run.places[i] += to.starts[run.first_row + i];
    for (std::int64_t k = run.begin, end = run.end; k < end; ++k) {
      const std::int64_t place = run.places[from.row[k] - run.first_row]++;
      to.col[place] = from.col[k];
      target[place] = source[k];
    }
  });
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
  group_by_rows<T>(from, to, parallel_for);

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

}  // namespace

Csr to_csr(Triplets matrix, const ParallelFor& parallel_for) {
  auto csr = with_shape_of<Csr>(matrix);
  if (matrix.complex) {
    compress<std::complex<double>>(matrix, csr, parallel_for);
  } else {
    compress<double>(matrix, csr, parallel_for);
  }
  return csr;
}

}  // namespace sluice::io
