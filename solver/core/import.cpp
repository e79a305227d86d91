#include "core/import.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <utility>

#include "core/loops.hpp"
#include "core/transpose.hpp"
#include "sluice/error.hpp"
#include "sluice/kernels/values.hpp"

namespace sluice {
namespace {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(Failure::bad_input, fmt::format(message, std::forward<Args>(args)...));
}

Index checked_order(std::int64_t order) {
  constexpr Index largest = std::numeric_limits<Index>::max() - 1;
  if (order < 0 || order > largest) refuse("the order is {}, but must be from 0 to {}", order, largest);
  return static_cast<Index>(order);
}

/// `kind` is "row" or "column".
Array<Index> checked_indices(runtime::Runtime& rt, const Indices& given, Index order, const char* kind, int base) {
  Array<Index> indices(given.size());
  const Offset bad = first_of_few(rt, std::ssize(indices), [given, order, out = indices.data()](Offset k) {
    const std::int64_t index = given[k];
    out[k] = static_cast<Index>(index);
    return (index < 0) | (index >= order);
  });
  if (bad == none) return indices;
  const auto shown = static_cast<std::int64_t>(static_cast<std::uint64_t>(given[bad]) + base);
  refuse("entry {} is in {} {}, outside a matrix of order {}", bad + base, kind, shown, order);
}

Array<Offset> checked_starts(runtime::Runtime& rt, const Pattern& given, const char* kind, int base) {
  const Offset size = given.order + 1;
  if (std::cmp_not_equal(given.outer.size(), size)) {
    refuse("there are {} {} starts, but a matrix of order {} has {}", given.outer.size(), kind, given.order, size);
  }
  Array<Offset> starts = tabulate<Offset>(rt, size, [&](Offset i) { return given.outer[i]; });
  if (starts[0] != 0) refuse("the first {} starts at {}, not at 0: arrays count from 0", kind, starts[0]);
  const Offset bad = first_where(rt, given.order, [&](Offset i) { return starts[i + 1] < starts[i]; });
  if (bad != none) refuse("{} {} starts at {}, after its end at {}", kind, bad + base, starts[bad], starts[bad + 1]);
  if (std::cmp_not_equal(starts.back(), given.inner.size())) {
    refuse("the last {} ends at {}, but there are {} indices", kind, starts.back(), given.inner.size());
  }
  return starts;
}

/// The rows as they were given: unsorted, and with duplicates. The sources are left empty for CSR.
Transposed checked_rows(runtime::Runtime& rt, const Pattern& given, int base) {
  const Index order = checked_order(given.order);
  switch (given.layout) {
    case Pattern::Layout::csr:
      return {{checked_starts(rt, given, "row", base), checked_indices(rt, given.inner, order, "column", base)}, {}};
    case Pattern::Layout::csc:
      return transpose(
          rt, {checked_starts(rt, given, "column", base), checked_indices(rt, given.inner, order, "row", base)});
    case Pattern::Layout::triplets: {
      if (given.outer.size() != given.inner.size()) {
        refuse("there are {} row indices but {} column indices", given.outer.size(), given.inner.size());
      }
      const Array<Index> rows = checked_indices(rt, given.outer, order, "row", base);
      return group_by_key(rt, order, rows, checked_indices(rt, given.inner, order, "column", base));
    }
  }
  refuse("the layout is none of CSR, CSC and triplets");
}

bool strictly_ascend(runtime::Runtime& rt, const SparseRows& rows) {
  std::atomic<bool> all = true;
  for_each_row(rt, rows.starts, [&](Index i) {
    const std::span<const Index> row = rows.row(i);
    if (std::adjacent_find(row.begin(), row.end(), std::greater_equal<>()) != row.end()) {
      all.store(false, std::memory_order_relaxed);
    }
  });
  return all;
}

/// 1 below the diagonal, -1 above it, and 0 on it.
int side_of(Index row, Index col) { return row > col ? 1 : row < col ? -1 : 0; }

}  // namespace

Import::Import(runtime::Runtime& rt, const Pattern& given, int index_base)
    : given_entries_(static_cast<Offset>(given.inner.size())), index_base_(index_base) {
  Transposed rows = checked_rows(rt, given, index_base);
  pattern_ = std::move(rows.pattern);
  sources_ = std::move(rows.sources);
  const int added_side = given.symmetry != Pattern::Symmetry::general ? add_mirror_images(rt) : 0;
  if (!strictly_ascend(rt, pattern_)) {
    sort_rows(rt);
    merge_duplicates(rt);
  } else if (first_where(rt, std::ssize(sources_), [&](Offset k) { return sources_[k] != k; }) == none) {
    sources_ = Array<Offset>();
  }
  if (given.symmetry == Pattern::Symmetry::hermitian && added_side != 0) mark_conjugates(rt, added_side);
}

void Import::mark_conjugates(runtime::Runtime& rt, int side) {
  const auto first_source = [&](Offset k) { return source_starts_.empty() ? k : source_starts_[k]; };
  for_each_row(rt, pattern_.starts, [&](Index i) {
    for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
      if (side_of(i, pattern_.cols[k]) != side) continue;
      for (Offset s = first_source(k); s < first_source(k + 1); ++s) sources_[s] = ~sources_[s];
    }
  });
}

/// A whole matrix that is declared to be a triangle would come out doubled, so entries on both sides are refused.
int Import::add_mirror_images(runtime::Runtime& rt) {
  const Transposed columns = transpose(rt, pattern_);
  const auto source_of = [&](Offset k) { return sources_.empty() ? k : sources_[k]; };
  SparseRows whole;
  Array<Offset> sources;
  whole.cols.reserve(2 * given_entries_);
  sources.reserve(2 * given_entries_);
  int given_side = 0;
  for (Index i = 0; i < pattern_.order(); ++i) {
    const auto add_images = [&](int side) {
      for (Offset k = columns.pattern.starts[i]; k < columns.pattern.starts[i + 1]; ++k) {
        if (side_of(i, columns.pattern.cols[k]) != side) continue;
        whole.cols.push_back(columns.pattern.cols[k]);
        sources.push_back(source_of(columns.sources[k]));
      }
    };
    add_images(1);
    for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
      const Index j = whole.cols.emplace_back(pattern_.cols[k]);
      sources.push_back(source_of(k));
      if (given_side == 0) given_side = side_of(i, j);
      if (side_of(i, j) * given_side >= 0) continue;
      refuse("the entries should be one triangle, but row {}, column {} lies {} the diagonal and others do not",
             Offset{i} + index_base_, Offset{j} + index_base_, i > j ? "below" : "above");
    }
    add_images(-1);
    whole.starts.push_back(std::ssize(sources));
  }
  pattern_ = std::move(whole);
  sources_ = std::move(sources);
  return -given_side;
}

void Import::sort_rows(runtime::Runtime& rt) {
  if (sources_.empty()) sources_ = tabulate<Offset>(rt, given_entries_, [](Offset k) { return k; });
  for_row_runs(rt, pattern_.starts, [&](Index begin, Index end) {
    std::vector<std::pair<Index, Offset>> row;
    for (Index i = begin; i < end; ++i) {
      Offset k = pattern_.starts[i];
      row.clear();
      for (const Index col : pattern_.row(i)) row.emplace_back(col, sources_[k++]);
      std::sort(row.begin(), row.end());
      k = pattern_.starts[i];
      for (const auto& [col, source] : row) {
        pattern_.cols[k] = col;
        sources_[k++] = source;
      }
    }
  });
}

void Import::merge_duplicates(runtime::Runtime& rt) {
  const auto for_each_distinct = [&](Index i, auto visit) {
    for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
      if (k == pattern_.starts[i] || pattern_.cols[k] != pattern_.cols[k - 1]) visit(k);
    }
  };
  SparseRows merged{Array<Offset>(pattern_.starts.size()), {}};
  for_each_row(rt, pattern_.starts, [&](Index i) {
    merged.starts[i + 1] = 0;
    for_each_distinct(i, [&](Offset) { ++merged.starts[i + 1]; });
  });
  lengths_to_starts(merged.starts);
  if (merged.entries() == pattern_.entries()) return;

  merged.cols.resize(merged.entries());
  source_starts_.resize(merged.entries() + 1);
  source_starts_.back() = pattern_.entries();
  for_each_row(rt, pattern_.starts, [&](Index i) {
    Offset place = merged.starts[i];
    for_each_distinct(i, [&](Offset k) {
      merged.cols[place] = pattern_.cols[k];
      source_starts_[place++] = k;
    });
  });
  pattern_ = std::move(merged);
}

template <class T>
void Import::gather(runtime::Runtime& rt, std::span<const T> given, std::span<T> values) const {
  if (std::ssize(given) != given_entries_) {
    refuse("there are {} values, but the pattern has {} entries", given.size(), given_entries_);
  }
  const kernels::Sources sources{keeps_order() ? nullptr : sources_.data(),
                                 source_starts_.empty() ? nullptr : source_starts_.data()};
  const Offset bad = first_of_few(rt, pattern_.entries(), [sources, from = given.data(), to = values.data()](Offset k) {
    return !kernels::is_finite(to[k] = sources.value(from, k));
  });
  if (bad == none) return;
  const bool is_nan = std::isnan(std::real(values[bad])) || std::isnan(std::imag(values[bad]));
  refuse("the value in row {}, column {} is {}", row_of_entry(pattern_.starts, bad) + index_base_,
         pattern_.cols[bad] + index_base_, is_nan ? "NaN" : "infinite");
}

#define SLUICE_INSTANTIATE(T) template void Import::gather(runtime::Runtime&, std::span<const T>, std::span<T>) const;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
