// Operations in which all ranks of a grid take part.
#pragma once

#include "factor/grid.hpp"
#include "sluice/runtime/communicator.hpp"

namespace sluice::distributed {

/// Combines the ranks' lists element by element along a binomial tree, so always in the same order. Only `root` gets
/// the result.
template <class U, class Combine>
std::vector<U> reduce(runtime::Sequence& comm, const Grid& grid, int root, std::vector<U> own, Combine combine) {
  const int place = (comm.rank() - root + grid.size()) % grid.size();
  const auto rank_at = [&](int other) { return grid.first + (root - grid.first + other) % grid.size(); };
  for (int reach = 1; reach < grid.size(); reach *= 2) {
    if ((place & reach) != 0) {
      comm.post(std::move(own), rank_at(place - reach));
      return {};
    }
    if (place + reach >= grid.size()) continue;
    const std::vector<U> more = comm.take<U>(rank_at(place + reach));
    for (std::size_t i = 0; i < more.size(); ++i) own[i] = combine(own[i], more[i]);
  }
  return own;
}

/// The same, with the result on every rank.
template <class U, class Combine>
std::vector<U> reduce_for_all(runtime::Sequence& comm, const Grid& grid, std::vector<U> own, Combine combine) {
  const runtime::Data<U> shared = comm.runtime().create<U>(own.size(), {.owner = grid.first});
  own = reduce(comm, grid, grid.first, std::move(own), combine);
  if (comm.rank() == grid.first) std::ranges::copy(own, runtime::acquire(shared, runtime::Mode::write).begin());
  comm.broadcast(shared, grid.ranks());
  const runtime::Acquired<U> result = comm.await(shared);
  return {result.begin(), result.end()};
}

}  // namespace sluice::distributed
