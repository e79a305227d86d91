#include "distributed/gather.hpp"

#include "distributed/command.hpp"
#include "supernodes/from_fronts.hpp"

namespace sluice::distributed {
namespace {

template <class Tree, class Visit>
void for_each_settled_array(Tree& tree, Visit visit) {
  [&](auto&... arrays) { (visit(arrays), ...); }(tree.fronts, tree.row_maps, tree.col_maps, tree.pairs);
}

/// A rank's settled tree, whose orders name the matrix's rows and columns.
struct RankTree : AssemblyTree {
  std::vector<Offset> keys;
};

/// The ranks' settled trees as one. All that hold a front agree on it, but each knows only its own unknowns.
class JoinedTree {
 public:
  JoinedTree(const std::vector<RankTree>& trees, Symmetry symmetry) {
    for (int rank = 0; rank < count(trees); ++rank) {
      for (Index f = 0; f < count(trees[rank].keys); ++f) {
        if (trees[rank].keys[f] != none) holders_.push_back({trees[rank].keys[f], rank, f});
      }
    }
    std::ranges::stable_sort(holders_, {}, &Holder::key);
    const auto have_one_front = [](const Holder& a, const Holder& b) { return a.key == b.key; };
    holders_.erase(std::unique(holders_.begin(), holders_.end(), have_one_front), holders_.end());

    tree.symmetry = symmetry;
    Index pivots = 0;
    for (const auto& [key, rank, f] : holders_) {
      const Front& front = trees[rank].fronts[f];
      const Index parent = front.parent == none ? none : front_of(trees[rank].keys[front.parent]);
      tree.fronts.push_back({front.pivots, front.border, parent, pivots, std::ssize(tree.row_maps), 0});
      pivots += front.pivots;
      append(tree.row_maps, trees[rank].row_map(f));
      if (!tree.is_symmetric()) append(tree.col_maps, trees[rank].col_map(f));
      for (Index k = 0; k < front.pivots; ++k) tree.pairs.push_back(trees[rank].pairs_of(f).opens(k) ? 1 : 0);
    }
    tree.row_order.resize(pivots);
    tree.col_order.resize(pivots);
    for (const RankTree& own : trees) name_unknowns(own);
  }

  Index front_of(Offset key) const {
    return static_cast<Index>(std::ranges::lower_bound(holders_, key, {}, &Holder::key) - holders_.begin());
  }

  AssemblyTree tree;

 private:
  struct Holder {
    Offset key;
    int rank;
    Index front;
  };

  void name_unknowns(const RankTree& own) {
    const std::vector<Offset>& keys = own.keys;
    for (Index f = 0; f < count(keys); ++f) {
      if (keys[f] == none) continue;
      const Index first = tree.fronts[front_of(keys[f])].first_pivot;
      for (Index k = 0; k < own.fronts[f].pivots; ++k) {
        const Index row = own.row_order[own.fronts[f].first_pivot + k];
        const Index col = own.col_order[own.fronts[f].first_pivot + k];
        if (row != none) tree.row_order[first + k] = row;
        if (col != none) tree.col_order[first + k] = col;
      }
    }
  }

  Array<Holder> holders_;  ///< One for each front.
};

}  // namespace

/// A block's description is its front, its numbers of rows and columns, and then those rows and columns.
template <class T>
void send_factors(runtime::Communicator& comm, const FactorView<T>& view, const Whereabouts& own, Wanted wanted) {
  const AssemblyTree& tree = view.structure.tree;
  for_each_settled_array(
      tree, [&]<class U>(const Array<U>& array) { comm.post(std::vector<U>(array.begin(), array.end()), leader); });
  for (const auto& [order, names] : {std::pair(&tree.row_order, own.rows), std::pair(&tree.col_order, own.cols)}) {
    std::vector<Index> named(order->begin(), order->end());
    for (Index& i : named) i = i == none ? none : names[i];
    comm.post(std::move(named), leader);
  }
  comm.post(std::vector(own.keys.begin(), own.keys.end()), leader);
  std::vector<Index> fronts;
  Offset size = 0;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    if (tree.fronts[f].pivots == 0 || (wanted == Wanted::open_front && !tree.is_open(f))) continue;
    fronts.push_back(f);
    for (const Piece<T>& piece : view.pieces_of(f).list) size += Offset{piece.block.rows} * piece.block.cols;
  }
  std::vector<Index> descriptions;
  const Data<T> values = comm.runtime().create<T>(size);
  {
    const runtime::Acquired<T> room = runtime::acquire(values, runtime::Mode::write);
    T* next = room.data();
    visit_blocks<T>(view, fronts, false, [&](Index f, const FrontBlock<T>& block) {
      append(descriptions, std::array{f, block.values.rows, block.values.cols});
      append(descriptions, block.rows);
      append(descriptions, block.cols);
      for (Index j = 0; j < block.values.cols; ++j) next = std::copy_n(block.values.column(j), block.values.rows, next);
    });
  }
  comm.post(std::move(descriptions), leader);
  comm.send(values, leader);
}

template <class T>
SharedSupernodes<T> receive_factors(runtime::Communicator& comm, Symmetry symmetry, const Scaling& scaling,
                                    Wanted wanted) {
  std::vector<RankTree> trees(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    for_each_settled_array(trees[rank], [&]<class U>(Array<U>& array) { append(array, comm.take<U>(rank)); });
    append(trees[rank].row_order, comm.take<Index>(rank));
    append(trees[rank].col_order, comm.take<Index>(rank));
    trees[rank].keys = comm.take<Offset>(rank);
  }
  const JoinedTree joined(trees, symmetry);
  for (AssemblyTree& tree : trees) tree = {};
  SupernodeBuilder<T> builder(joined.tree, scaling);
  builder.allocate(comm.runtime(), wanted);
  for (int rank = 0; rank < comm.size(); ++rank) {
    const std::vector<Index> descriptions = comm.take<Index>(rank);
    const runtime::Acquired<T> values = comm.await(comm.receive<T>(rank));
    const T* next = values.data();
    for (std::span<const Index> rest = descriptions; !rest.empty(); rest = rest.subspan(3 + rest[1] + rest[2])) {
      const View<const T> block = packed(next, rest[1], rest[2]);
      builder.put(joined.front_of(trees[rank].keys[rest[0]]),
                  {block, rest.subspan(3, block.rows), rest.subspan(3 + block.rows, block.cols)});
      next = block.column(block.cols);
    }
  }
  return builder.finish();
}

#define SLUICE_INSTANTIATE(T)                                                                           \
  template void send_factors(runtime::Communicator&, const FactorView<T>&, const Whereabouts&, Wanted); \
  template SharedSupernodes<T> receive_factors(runtime::Communicator&, Symmetry, const Scaling&, Wanted);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
