#include "spread/pieces.hpp"

#include "distributed/collectives.hpp"
#include "spread/lookup.hpp"

namespace sluice::spread {
namespace {

using distributed::exchange;

/// The piece of a group, or the first that comes later in the postorder.
Index find_piece(const std::vector<Piece>& pieces, RankGroup group) {
  const auto key = [](RankGroup g) { return std::pair(g.first + g.size, g.size); };
  const auto found = std::ranges::lower_bound(pieces, key(group), {}, [&](const Piece& p) { return key(p.group); });
  return static_cast<Index>(found - pieces.begin());
}

void list_groups(RankGroup group, std::vector<Piece>& pieces) {
  if (group.size > 1) list_groups(group.first_half(), pieces), list_groups(group.second_half(), pieces);
  pieces.push_back({group});
}

std::vector<Piece> pieces_of(runtime::Communicator& comm, std::span<const RankGroup> groups) {
  std::vector<Piece> pieces;
  list_groups({0, comm.size()}, pieces);
  std::vector<Index> sizes(pieces.size());
  for (const RankGroup group : groups) ++sizes[find_piece(pieces, group)];
  sizes = distributed::reduce_for_all(comm, distributed::all_ranks(comm), std::move(sizes), std::plus<>());
  for (Index p = 0; p < count(pieces); ++p) pieces[p].size = sizes[p];
  std::erase_if(pieces, [](const Piece& piece) { return piece.size == 0; });

  std::vector<Index> roots;
  for (Index p = 0; p < count(pieces); roots.push_back(p++)) {
    for (; !roots.empty() && pieces[p].group.contains(pieces[roots.back()].group); roots.pop_back())
      pieces[roots.back()].parent = p;
  }
  return pieces;
}

/// A home numbers its own in the matrix's order, so those of one block come after those of the blocks before it.
Array<Seat> seats_of(runtime::Communicator& comm, const std::vector<Piece>& pieces, std::span<const RankGroup> groups,
                     const Scaling& scaling) {
  std::vector<std::vector<Index>> numbers(comm.size(), {0});
  for (const RankGroup group : groups) ++numbers[group.first][0];
  const Array<Index> from_blocks = exchange(comm, numbers);
  for (Index rank = 0, before = 0; rank < comm.size(); before += from_blocks[rank++]) numbers[rank] = {before};
  Array<Index> next = exchange(comm, std::move(numbers));

  Array<Seat> seats(groups.size());
  for (Index i = 0; i < count(seats); ++i) {
    const int home = groups[i].first;
    seats[i] = {find_piece(pieces, groups[i]), {home, next[home]++}, scaling.rows[i], scaling.cols[i]};
  }
  return seats;
}

void send_rows(runtime::Communicator& comm, const distributed::RowBlocks& blocks, std::span<const RankGroup> groups,
               Delivery& own) {
  std::vector<std::vector<Index>> names(comm.size()), lengths(comm.size()), cols(comm.size());
  for (Index i = 0; i < count(groups); ++i) {
    for (int rank = groups[i].first; rank < groups[i].first + groups[i].size; ++rank) {
      names[rank].push_back(blocks.first() + i);
      lengths[rank].push_back(count(blocks.pattern().row(i)));
      append(cols[rank], blocks.pattern().row(i));
    }
  }
  own.names = exchange(comm, std::move(names));
  for (const Index length : exchange(comm, std::move(lengths))) own.rows.starts.push_back(own.rows.entries() + length);
  own.rows.cols = exchange(comm, std::move(cols));
}

void send_strays(runtime::Communicator& comm, const distributed::RowBlocks& blocks, std::span<const RankGroup> groups,
                 Delivery& own) {
  const Lookup lookup(comm, blocks.firsts(), blocks.pattern().cols);
  const Array<Seat> seats = lookup.fetch(own.seats);
  std::vector<std::vector<Stray>> strays(comm.size());
  for (Index i = 0; i < count(groups); ++i) {
    for (Index place = 0; const Index j : blocks.pattern().row(i)) {
      const RankGroup other = own.pieces[seats[lookup.slot_of(j)].piece].group;
      if (!other.contains(groups[i]) && !groups[i].contains(other))
        throw std::logic_error("an edge of the graph passes a separator");
      if (!groups[i].contains({other.first})) strays[other.first].push_back({blocks.first() + i, place, j});
      ++place;
    }
  }
  own.strays = exchange(comm, std::move(strays));
}

}  // namespace

Delivery deliver_rows(runtime::Communicator& comm, const distributed::RowBlocks& blocks,
                      std::span<const RankGroup> groups, const Scaling& scaling) {
  Delivery own;
  own.pieces = pieces_of(comm, groups);
  own.seats = seats_of(comm, own.pieces, groups, scaling);
  send_strays(comm, blocks, groups, own);
  send_rows(comm, blocks, groups, own);
  return own;
}

}  // namespace sluice::spread
