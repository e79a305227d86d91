// Operations in which all ranks of a grid take part.
#pragma once

#include "core/array.hpp"
#include "distributed/command.hpp"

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

/// The rest is for all ranks of the communicator.
template <class U>
U largest_of_all(runtime::Communicator& comm, U own) {
  return reduce_for_all(comm, all_ranks(comm), std::vector{own}, std::ranges::max).front();
}

template <class U>
U as_on_leader(runtime::Communicator& comm, U own) {
  return reduce_for_all(comm, all_ranks(comm), std::vector{own}, [](const U& first, const U&) { return first; })[0];
}

/// The ranks' lists one after the other, on the leader alone. There they have `size` elements, if that is known.
template <class U>
Array<U> gather(runtime::Communicator& comm, std::span<const U> own, Offset size = 0) {
  comm.post(std::vector(own.begin(), own.end()), leader);
  Array<U> all;
  if (comm.rank() != leader) return all;
  all.reserve(size);
  for (int rank = 0; rank < comm.size(); ++rank) append(all, comm.await(comm.receive<U>(rank)));
  return all;
}

/// Sends each rank its list, and returns those that come, one after the other in the order of their senders.
template <class U>
Array<U> exchange(runtime::Communicator& comm, std::vector<std::vector<U>> lists) {
  for (int rank = 0; rank < comm.size(); ++rank) comm.post(std::move(lists[rank]), rank);
  Array<U> all;
  for (int rank = 0; rank < comm.size(); ++rank) append(all, comm.await(comm.receive<U>(rank)));
  return all;
}

}  // namespace sluice::distributed
