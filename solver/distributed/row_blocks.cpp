#include "distributed/row_blocks.hpp"

#include <fmt/core.h>

#include "core/distinct.hpp"
#include "sluice/kernels/values.hpp"

namespace sluice::distributed {
namespace {

template <class... Args>
void require_that(bool holds, fmt::format_string<Args...> rule, Args&&... args) {
  if (!holds) throw Error(Failure::bad_input, fmt::format(rule, std::forward<Args>(args)...));
}

Offset without_conjugation(Offset source) { return std::max(source, ~source); }

}  // namespace

RowBlocks::RowBlocks(runtime::Communicator& comm, GivenRows own)
    : comm_(comm), given_entries_(static_cast<Offset>(own.cols.size())) {
  own.symmetry = as_on_leader(comm, own.symmetry);
  const std::vector<Offset> first_entries = agree_on_blocks(own);
  copy_rows(own, first_entries[comm.rank()]);
  const Offset unsorted = first_where(comm.runtime(), rows(), [&](Index i) {
    return std::ranges::adjacent_find(pattern_.row(i), std::greater_equal<>()) != pattern_.row(i).end();
  });
  if (largest_of_all(comm, unsorted) != none || own.symmetry != Pattern::Symmetry::general) {
    merge_terms(terms_of_rows(own, first_entries[comm.rank()]));
    route_terms(first_entries);
  }
  entries_ = reduce_for_all(comm, all_ranks(comm), std::vector{pattern_.entries()}, std::plus<>()).front();
}

std::vector<Offset> RowBlocks::agree_on_blocks(const GivenRows& own) {
  const Offset own_rows = std::max<Offset>(static_cast<Offset>(own.starts.size()) - 1, 0);
  require_that(
      own.starts.size() == 0 ? given_entries_ == 0 : own.starts[0] == 0 && own.starts[own_rows] == given_entries_,
      "the starts of a block of rows go from 0 to its number of entries");
  std::vector<Extent> extents(comm_.size());
  extents[comm_.rank()] = {own.order, own_rows, given_entries_};
  extents = reduce_for_all(comm_, all_ranks(comm_), std::move(extents), [](const Extent& a, const Extent& b) {
    return Extent{a.order + b.order, a.rows + b.rows, a.entries + b.entries};
  });
  std::vector<Offset> first_entries;
  Extent all{};
  for (const Extent& extent : extents) {
    require_that(extent.order == extents[0].order, "the order is {} on rank 0, but {} on rank {}", extents[0].order,
                 extent.order, firsts_.size());
    firsts_.push_back(static_cast<Index>(std::exchange(all.rows, all.rows + extent.rows)));
    first_entries.push_back(std::exchange(all.entries, all.entries + extent.entries));
  }
  require_that(all.rows == own.order, "the ranks have {} rows in all, but the order is {}", all.rows, own.order);
  constexpr Index largest = std::numeric_limits<Index>::max() - 1;
  require_that(own.order <= largest, "the order is {}, but must be from 0 to {}", own.order, largest);
  order_ = static_cast<Index>(own.order);
  return first_entries;
}

void RowBlocks::copy_rows(const GivenRows& own, Offset first_entry) {
  runtime::Runtime& rt = comm_.runtime();
  const int base = own.index_base;
  Array<Offset>& starts = pattern_.starts;
  if (own.starts.size() > 0)
    starts = tabulate<Offset>(rt, static_cast<Offset>(own.starts.size()), [&](Offset i) { return own.starts[i]; });
  if (const Offset i = first_where(rt, rows(), [&](Offset k) { return starts[k + 1] < starts[k]; }); i != none)
    require_that(false, "row {} starts at {}, after its end at {}", first() + i + base, starts[i], starts[i + 1]);
  pattern_.cols.resize(given_entries_);
  const Offset bad = first_where(rt, given_entries_, [&](Offset k) {
    pattern_.cols[k] = static_cast<Index>(own.cols[k]);
    return own.cols[k] < 0 || own.cols[k] >= order_;
  });
  if (bad == none) return;
  require_that(false, "entry {} is in column {}, outside a matrix of order {}", first_entry + bad + base,
               static_cast<std::int64_t>(static_cast<std::uint64_t>(own.cols[bad]) + base), order_);
}

/// A whole matrix that is declared to be a triangle would come out doubled, so entries on both sides are refused.
auto RowBlocks::terms_of_rows(const GivenRows& own, Offset first_entry) const -> Array<Term> {
  const bool is_triangle = own.symmetry != Pattern::Symmetry::general;
  std::vector<std::vector<Term>> lists(comm_.size());
  std::optional<Term> below, above;
  for (Index i = 0; i < rows(); ++i) {
    for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
      const Term term = lists[comm_.rank()].emplace_back(Term{first() + i, pattern_.cols[k], first_entry + k});
      if (!is_triangle || term.row == term.col) continue;
      (term.row > term.col ? below : above) = term;
      lists[rank_of(term.col)].push_back(
          {term.col, term.row, own.symmetry == Pattern::Symmetry::hermitian ? ~term.source : term.source});
    }
  }
  if (largest_of_all<int>(comm_, below.has_value()) != 0 && above) {
    require_that(false,
                 "the entries should be one triangle, but row {}, column {} lies above the diagonal and others do not",
                 Offset{above->row} + own.index_base, Offset{above->col} + own.index_base);
  }
  return exchange(comm_, std::move(lists));
}

/// Duplicates are summed in the order in which they were given.
void RowBlocks::merge_terms(Array<Term> terms) {
  std::ranges::sort(terms, {}, [](const Term& t) { return std::tuple(t.row, t.col, without_conjugation(t.source)); });
  pattern_.cols.clear();
  source_places_.reserve(terms.size());
  auto term = terms.begin();
  for (Index i = 0; i < rows(); ++i) {
    for (; term != terms.end() && term->row == first() + i; source_places_.push_back(term++->source)) {
      if (std::ssize(pattern_.cols) > pattern_.starts[i] && pattern_.cols.back() == term->col) continue;
      pattern_.cols.push_back(term->col);
      source_starts_.push_back(std::ssize(source_places_));
    }
    pattern_.starts[i + 1] = std::ssize(pattern_.cols);
  }
  source_starts_.push_back(std::ssize(source_places_));
  if (source_places_.size() == pattern_.cols.size()) source_starts_ = Array<Offset>();
}

void RowBlocks::route_terms(const std::vector<Offset>& first_entries) {
  Array<Offset> wanted = source_places_;
  for (Offset& place : wanted) place = without_conjugation(place);
  sort_and_thin(wanted);
  for (Offset& place : source_places_) {
    const Offset term = std::ranges::lower_bound(wanted, without_conjugation(place)) - wanted.begin();
    place = place < 0 ? ~term : term;
  }
  term_count_ = std::ssize(wanted);
  terms_.emplace(comm_, by_blocks<Offset>(wanted, first_entries));
}

void RowBlocks::check_values(std::size_t size) const {
  require_that(std::cmp_equal(size, given_entries_), "there are {} values for {} entries", size, given_entries_);
}

template <class T>
Array<T> RowBlocks::import(std::span<const T> given) const {
  Array<T> terms(term_count_);
  terms_.value().fetch(given.data(), terms.data());
  const kernels::Sources sources{source_places_.data(), source_starts_.empty() ? nullptr : source_starts_.data()};
  return tabulate<T>(comm_.runtime(), pattern_.entries(), [&](Offset k) { return sources.value(terms.data(), k); });
}

Index RowBlocks::columns_of(std::size_t b, std::size_t x) const {
  require_that(rows() == 0 ? b == 0 : b % rows() == 0, "b has {} entries, which is no multiple of the {} rows", b,
               rows());
  require_that(x == b, "x has {} entries, but b has {}", x, b);
  const Index own = rows() == 0 ? 0 : static_cast<Index>(b / rows());
  const Index most = largest_of_all(comm_, own);
  require_that(rows() == 0 || own == most, "the ranks differ in their numbers of right-hand sides");
  return most;
}

Array<Offset> RowBlocks::gather_starts() const {
  const auto own = tabulate<Index>(comm_.runtime(), rows(), [&](Index i) { return count(pattern_.row(i)); });
  const Array<Index> lengths = gather<Index>(comm_, own, order_);
  Array<Offset> starts(lengths.size() + 1, 0);
  std::inclusive_scan(lengths.begin(), lengths.end(), starts.begin() + 1, std::plus<>(), Offset{0});
  return starts;
}

template <class T>
Array<T> RowBlocks::gather_vectors(std::span<const T> own, Index columns) const {
  comm_.post(std::vector(own.begin(), own.end()), leader);
  if (comm_.rank() != leader) return {};
  Array<T> all(Offset{order_} * columns);
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const runtime::Acquired<T> block = comm_.await(comm_.receive<T>(rank));
    const Offset size = end_of(rank) - firsts_[rank];
    for (Offset j = 0; j < columns; ++j)
      std::copy_n(block.data() + j * size, size, all.data() + j * order_ + firsts_[rank]);
  }
  return all;
}

template <class T>
void RowBlocks::scatter_vectors(std::span<const T> whole, std::span<T> own, Index columns) const {
  for (int rank = 0; comm_.rank() == leader && rank < comm_.size(); ++rank) {
    std::vector<T> block;
    for (Offset j = 0; j < columns; ++j)
      append(block, whole.subspan(j * order_ + firsts_[rank], end_of(rank) - firsts_[rank]));
    comm_.post(std::move(block), rank);
  }
  std::ranges::copy(comm_.take<T>(leader), own.begin());
}

#define SLUICE_INSTANTIATE(T)                                                   \
  template Array<T> RowBlocks::import(std::span<const T>) const;                \
  template Array<T> RowBlocks::gather_vectors(std::span<const T>, Index) const; \
  template void RowBlocks::scatter_vectors(std::span<const T>, std::span<T>, Index) const;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
