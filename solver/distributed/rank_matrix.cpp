#include "distributed/rank_matrix.hpp"

#include "distributed/collectives.hpp"
#include "distributed/command.hpp"
#include "factor/host_residual.hpp"
#include "ordering/matching.hpp"
#include "sluice/kernels/entry.hpp"

namespace sluice::distributed {
namespace {

std::vector<std::vector<Index>> by_ranks(const Array<Home>& ghosts, int ranks) {
  std::vector<std::vector<Index>> lists(ranks);
  for (const Home& ghost : ghosts) lists[ghost.rank].push_back(ghost.index);
  return lists;
}

}  // namespace

template <class T>
RankMatrix<T>::RankMatrix(runtime::Communicator& comm, Equations equations, Index order, bool pinned)
    : comm_(comm),
      order_(order),
      size_(equations.size()),
      rows_(std::move(equations.rows)),
      cols_(std::move(equations.cols)),
      scaling_(std::move(equations.scaling)),
      pattern_(std::move(equations.pattern)),
      ghost_values_(route_for_ghost_rows(equations)),
      local_(comm.runtime(), pattern_),
      plain_(*this, false, equations.ghost_cols),
      transposed_(*this, true, equations.ghost_rows) {
  sort_rows();
  if (pinned) local_.pin_values();
}

template <class T>
Route<Picks<Offset>> RankMatrix<T>::route_for_ghost_rows(const Equations& equations) const {
  struct Spot {
    Index row;
    Index place;
  };
  std::vector<std::vector<Spot>> wanted(comm_.size());
  auto place = equations.ghost_entries.begin();
  for (Index i = size_; const Home& ghost : equations.ghost_rows) {
    for (Index left = count(pattern_.row(i++)); left > 0; --left) wanted[ghost.rank].push_back({ghost.index, *place++});
  }
  return {comm_, std::move(wanted), [&](const std::vector<Spot>& spots) {
            Picks<Offset> picks;
            for (const Spot& spot : spots) picks.places.push_back(pattern_.starts[spot.row] + spot.place);
            return picks;
          }};
}

/// Only the rows that have a ghost are out of order.
template <class T>
void RankMatrix<T>::sort_rows() {
  std::vector<std::pair<Index, Offset>> row;
  for (Index i = 0; i < pattern_.order(); ++i) {
    if (std::ranges::is_sorted(pattern_.row(i))) continue;
    row.clear();
    for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) row.emplace_back(pattern_.cols[k], k);
    std::ranges::sort(row);
    for (Offset k = pattern_.starts[i]; const auto& [col, from] : row) {
      if (from != k) moves_.push_back({from, k});
      pattern_.cols[k++] = col;
    }
  }
}

template <class T>
void RankMatrix<T>::take_values(const std::function<void(T*)>& fetch) {
  const runtime::Acquired<T> values = local_.new_values();
  fetch(values.data());
  ghost_values_.fetch(values.data(), values.data() + pattern_.starts[size_]);
  const Array<T> moving =
      tabulate<T>(comm_.runtime(), std::ssize(moves_), [&](Offset k) { return values[moves_[k].from]; });
  for (std::size_t k = 0; k < moves_.size(); ++k) values[moves_[k].to] = moving[k];
}

/// Each entry stands on some rank together with its mirror image.
template <class T>
ValueFindings RankMatrix<T>::inspect(Symmetry symmetry) {
  const auto values = runtime::acquire(local_.values);
  const auto is_bad = [&](Offset k) { return !kernels::is_finite(values[k]); };
  if (plain_.any(first_where(comm_.runtime(), pattern_.entries(), is_bad) != none)) return {.are_finite = false};
  if (symmetry == Symmetry::general) return {};
  if (plain_.any(!local_.has(symmetry))) return {.have_symmetry = false};
  return {.diagonal = symmetry == Symmetry::hermitian ? diagonal_signs() : DiagonalSigns{}};
}

template <class T>
DiagonalSigns RankMatrix<T>::diagonal_signs() {
  const auto values = runtime::acquire(local_.values);
  std::vector<double> least = {HUGE_VAL, HUGE_VAL};  // of the scaled diagonal, and of its negative
  for (Index i = 0; i < size_; ++i) {
    const Offset k = pattern_.find(i, i);
    const double entry = k == none ? 0 : kernels::scaled<double>(std::real(values[k]), 2 * scaling_.rows[i]);
    least[0] = std::min(least[0], entry);
    least[1] = std::min(least[1], -entry);
  }
  least = reduce_for_all(comm_, all_ranks(comm_), std::move(least), std::ranges::min);
  return least[0] > 0   ? DiagonalSigns{none, least[0]}
         : least[1] > 0 ? DiagonalSigns{none, least[1], true}
                        : DiagonalSigns{0};
}

template <class T>
bool RankMatrix<T>::is_equilibrated() {
  return !plain_.any(
      !equilibrates<T>(comm_.runtime(), scaling_, {pattern_, runtime::acquire(local_.values).span()}, size_));
}

template <class T>
bool RankMatrix<T>::is_hermitian() {
  SymmetryTest test(comm_.runtime(), pattern_);
  const auto values = runtime::acquire(local_.values);
  if (!plain_.any(!test.agrees_entry_by_entry<T>(values.span(), Symmetry::hermitian))) return true;
  return is_equilibrated() &&
         !plain_.any(test.find_scaled_misfit<T>(values.span(), Symmetry::hermitian, scaling_) != none);
}

template <class T>
void RankMatrix<T>::send_rows() const {
  const Offset entries = pattern_.starts[size_];
  const auto local_values = runtime::acquire(local_.values);
  std::vector<T> values(local_values.begin(), local_values.begin() + entries);
  std::vector<Index> cols(entries);
  for (Offset k = 0; k < entries; ++k) cols[k] = cols_[pattern_.cols[k]];
  for (const auto& [from, to] : moves_) {
    if (to < entries) std::tie(cols[from], values[from]) = std::pair(cols_[pattern_.cols[to]], local_values[to]);
  }
  comm_.post(std::vector(rows().begin(), rows().end()), leader);
  comm_.post(std::move(cols), leader);
  comm_.post(std::move(values), leader);
}

template <class T>
void receive_rows(runtime::Communicator& comm, std::span<const Offset> starts, std::span<Index> cols,
                  std::span<T> values) {
  for (int rank = 0; rank < comm.size(); ++rank) {
    const std::vector<Index> names = comm.take<Index>(rank);
    const auto their_cols = comm.await(comm.receive<Index>(rank));
    const auto their_values = comm.await(comm.receive<T>(rank));
    for (Offset next = 0; const Index i : names) {
      for (Offset k = starts[i]; k < starts[i + 1]; ++k, ++next)
        std::tie(cols[k], values[k]) = std::pair(their_cols[next], their_values[next]);
    }
  }
}

template <class T>
RankMatrix<T>::Side::Side(RankMatrix& owner, bool transposed, const Array<Home>& ghosts)
    : owner_(owner), transposed_(transposed), ghosts_(owner.comm_, by_ranks(ghosts, owner.comm_.size())) {}

template <class T>
void RankMatrix<T>::Side::add_up(std::span<double> numbers) const {
  std::ranges::copy(
      reduce_for_all(owner_.comm_, all_ranks(owner_.comm_), std::vector(numbers.begin(), numbers.end()), std::plus<>()),
      numbers.begin());
}

template <class T>
double RankMatrix<T>::Side::largest(double own) const {
  return largest_of_all(owner_.comm_, own);
}

template <class T>
std::vector<ResidualNorms> RankMatrix<T>::Side::residuals(View<const T> b, View<T> x, View<const T> last_x,
                                                          View<T> r) const {
  const Index size = owner_.size_;
  ghosts_.fetch(x, x.row_range(size, x.rows));
  const StoredMatrix<T>& m = local();
  const auto values = runtime::acquire(m.values);
  std::vector<ResidualNorms> norms(x.cols);
  for (Index j = 0; j < x.cols; ++j) {
    norms[j] =
        host_residual<T>(m.runtime, {size, m.pattern.starts[size], m.pattern.starts.data(), m.pattern.cols.data(),
                                     values.data(), x.column(j), b.column(j), r.column(j), last_x.column(j)});
  }
  return reduce_for_all(owner_.comm_, all_ranks(owner_.comm_), std::move(norms), joined);
}

template <class T>
Array<T> RankMatrix<T>::Side::padded(std::span<const T> own) const {
  Array<T> all(owner_.pattern_.order(), T{});
  std::ranges::copy(own, all.begin());
  return all;
}

template <class T>
ResidualNorms RankMatrix<T>::Side::residual(std::span<const T> b, std::span<const T> x, std::span<T> r,
                                            const T* last_x) const {
  Array<T> all = padded(x);
  const Index size = owner_.size_;
  return residuals(packed(b.data(), size, 1), packed(all.data(), count(all), 1), packed(last_x, size, 1),
                   packed(r.data(), size, 1))
      .front();
}

template <class T>
Array<double> RankMatrix<T>::Side::row_sizes(std::span<const T> b, std::span<const T> x) const {
  Array<T> all = padded(x);
  ghosts_.fetch(all.data(), all.data() + owner_.size_);
  Array<double> sizes = local().row_sizes(padded(b), all);
  sizes.resize(owner_.size_);
  return sizes;
}

template <class T>
Array<double> RankMatrix<T>::Side::row_sums() const {
  Array<double> sums = local().row_sums();
  sums.resize(owner_.size_);
  return sums;
}

#define SLUICE_INSTANTIATE(T)   \
  template class RankMatrix<T>; \
  template void receive_rows(runtime::Communicator&, std::span<const Offset>, std::span<Index>, std::span<T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
