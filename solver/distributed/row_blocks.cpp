#include "distributed/row_blocks.hpp"

#include <fmt/core.h>

#include "distributed/collectives.hpp"
#include "sluice/kernels/values.hpp"

namespace sluice::distributed {
namespace {

template <class... Args>
void require_that(bool holds, fmt::format_string<Args...> rule, Args&&... args) {
  if (!holds) throw Error(Failure::bad_input, fmt::format(rule, std::forward<Args>(args)...));
}

std::vector<Offset> widened(Indices indices) {
  std::vector<Offset> list(indices.size());
  for (std::size_t k = 0; k < list.size(); ++k) list[k] = indices[k];
  return list;
}

/// The starts of some neighbours among many, counted from the first of them.
std::vector<Offset> some_starts(const Array<Offset>& starts, Offset begin, Offset end) {
  std::vector<Offset> some(starts.begin() + begin, starts.begin() + end + 1);
  for (Offset& start : some) start -= starts[begin];
  return some;
}

}  // namespace

RowBlocks::RowBlocks(runtime::Communicator& comm, const GivenRows& own, std::optional<Import>& whole)
    : comm_(comm), given_entries_(static_cast<Offset>(own.cols.size())) {
  const Offset own_rows = std::max<Offset>(static_cast<Offset>(own.starts.size()) - 1, 0);
  require_that(
      own.starts.size() == 0 ? given_entries_ == 0 : own.starts[0] == 0 && own.starts[own_rows] == given_entries_,
      "the starts of a block of rows go from 0 to its number of entries");
  std::vector<Extent> extents(comm.size());
  extents[comm.rank()] = {own.order, own_rows, given_entries_};
  extents = reduce_for_all(comm, all_ranks(comm), std::move(extents), [](const Extent& a, const Extent& b) {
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
  order_ = static_cast<Index>(own.order);

  comm.post(widened(own.starts), leader);
  comm.post(widened(own.cols), leader);
  if (comm.rank() == leader) {
    entries_ = whole.emplace(gather_pattern(own, extents)).pattern().entries();
    hand_out_sources(*whole);
  }
  take_sources(first_entries);
}

Import RowBlocks::gather_pattern(const GivenRows& own, const std::vector<Extent>& extents) const {
  Array<Offset> starts = {0};
  Array<Offset> cols;
  starts.reserve(own.order + 1);
  cols.reserve(std::accumulate(extents.begin(), extents.end(), Offset{0},
                               [](Offset sum, const Extent& extent) { return sum + extent.entries; }));
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const std::vector<Offset> more = comm_.take<Offset>(rank);
    for (Offset i = 1; i <= extents[rank].rows; ++i) starts.push_back(std::ssize(cols) + more[i]);
    append(cols, comm_.await(comm_.receive<Offset>(rank)));
  }
  return {comm_.runtime(), Pattern::csr(own.order, starts, cols).triangle_of(own.symmetry), own.index_base};
}

void RowBlocks::hand_out_sources(const Import& whole) const {
  const Array<Offset>& starts = whole.pattern().starts;
  const Array<Offset>& sums = whole.source_starts();
  for (int rank = 0; rank < comm_.size(); ++rank) {
    comm_.post(some_starts(starts, firsts_[rank], end_of(rank)), rank);
    comm_.post(std::vector<int>{whole.keeps_order()}, rank);
    if (whole.keeps_order()) continue;
    const Offset begin = starts[firsts_[rank]], end = starts[end_of(rank)];
    const auto places = whole.source_places().begin();
    comm_.post(sums.empty() ? std::vector(places + begin, places + end)
                            : std::vector(places + sums[begin], places + sums[end]),
               rank);
    comm_.post(sums.empty() ? std::vector<Offset>() : some_starts(sums, begin, end), rank);
  }
}

void RowBlocks::take_sources(const std::vector<Offset>& first_entries) {
  append(starts_, comm_.take<Offset>(leader));
  if (comm_.take<int>(leader).front() != 0) return;
  append(source_places_, comm_.take<Offset>(leader));
  append(source_starts_, comm_.take<Offset>(leader));
  Array<Offset> wanted = source_places_;
  for (Offset& place : wanted) place = std::max(place, ~place);
  std::ranges::sort(wanted);
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  for (Offset& place : source_places_) {
    const Offset term = std::ranges::lower_bound(wanted, std::max(place, ~place)) - wanted.begin();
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
  return tabulate<T>(comm_.runtime(), starts_.back(), [&](Offset k) { return sources.value(terms.data(), k); });
}

Index RowBlocks::columns_of(std::size_t b, std::size_t x) const {
  require_that(rows() == 0 ? b == 0 : b % rows() == 0, "b has {} entries, which is no multiple of the {} rows", b,
               rows());
  require_that(x == b, "x has {} entries, but b has {}", x, b);
  const Index own = rows() == 0 ? 0 : static_cast<Index>(b / rows());
  const Index most = reduce_for_all(comm_, all_ranks(comm_), std::vector{own}, std::ranges::max).front();
  require_that(rows() == 0 || own == most, "the ranks differ in their numbers of right-hand sides");
  return most;
}

template <class T>
Array<T> RowBlocks::gather_values(std::span<const T> imported) const {
  comm_.post(std::vector(imported.begin(), imported.end()), leader);
  Array<T> all;
  all.reserve(entries_);
  for (int rank = 0; comm_.rank() == leader && rank < comm_.size(); ++rank)
    append(all, comm_.await(comm_.receive<T>(rank)));
  return all;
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
  template Array<T> RowBlocks::gather_values(std::span<const T>) const;         \
  template Array<T> RowBlocks::gather_vectors(std::span<const T>, Index) const; \
  template void RowBlocks::scatter_vectors(std::span<const T>, std::span<T>, Index) const;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
