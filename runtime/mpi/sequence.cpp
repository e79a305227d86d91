#include <algorithm>
#include <sluice/runtime/error.hpp>
#include <sluice/runtime/sequence.hpp>

namespace sluice::runtime {
namespace {

/// The ranks of a broadcast, numbered from the owner of its data on, round the list.
class Seats {
 public:
  Seats(std::span<const int> ranks, int owner, int caller) : ranks_(ranks), root_(place_of(owner)) {
    own = (place_of(caller) - root_ + count()) % count();
  }

  std::ptrdiff_t count() const { return std::ssize(ranks_); }
  int rank_at(std::ptrdiff_t seat) const { return ranks_[(root_ + seat) % count()]; }

  std::ptrdiff_t own;

 private:
  std::ptrdiff_t place_of(int rank) const {
    const auto found = std::ranges::find(ranks_, rank);
    if (found == ranks_.end()) throw UsageError("the ranks of a broadcast include its owner and its callers");
    return found - ranks_.begin();
  }

  std::span<const int> ranks_;
  std::ptrdiff_t root_;
};

}  // namespace

void Sequence::send(const Handle& data, int to, Place place) {
  if (!data) throw UsageError("an empty handle cannot be sent");
  add_send(data, to, place);
}

void Sequence::receive(const Handle& data, int from, Place place) {
  if (!data) throw UsageError("an empty handle cannot be received");
  add_receive(data, from, place);
}

void Sequence::broadcast(const Handle& data, std::span<const int> ranks, Place place) {
  const Seats seats(ranks, data.owner(), rank());
  for (std::ptrdiff_t reach = 1; reach < seats.count(); reach *= 2) {
    if (seats.own < reach && seats.own + reach < seats.count()) send(data, seats.rank_at(seats.own + reach), place);
    if (seats.own >= reach && seats.own < 2 * reach) receive(data, seats.rank_at(seats.own - reach), place);
  }
}

void Sequence::relay(const Handle& data, std::span<const int> ranks, Place place) {
  const Seats seats(ranks, data.owner(), rank());
  if (seats.own > 0) receive(data, seats.rank_at(seats.own - 1), place);
  if (seats.own + 1 < seats.count()) send(data, seats.rank_at(seats.own + 1), place);
}

}  // namespace sluice::runtime
