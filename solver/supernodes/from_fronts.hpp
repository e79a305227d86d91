// Supernodes from multifrontal factors, wherever those lie.
#pragma once

#include "factor/view.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

/// A block of a front's factors in host memory, with the front's row and column for each of its own.
template <class T>
struct FrontBlock {
  View<const T> values;
  std::span<const Index> rows;
  std::span<const Index> cols;
};

/// Calls `visit(front, block)` for all that the view holds of these fronts. Blocks of one front may be visited side by
/// side if `parallel` is set.
template <class T>
void visit_blocks(const FactorView<T>& view, std::span<const Index> fronts, bool parallel,
                  const std::function<void(Index, const FrontBlock<T>&)>& visit);

/// Fills in the supernodes of a settled tree: one for each front that has pivots.
template <class T>
class SupernodeBuilder {
 public:
  /// Reads only the tree's orders, fronts, maps and pairs, and keeps a reference to it.
  SupernodeBuilder(const AssemblyTree& tree, Scaling scaling);

  /// The values of a front's node will be those that lie there.
  void borrow(Index front, const T* values);
  /// Makes room for the values of all other nodes that are wanted.
  void allocate(runtime::Runtime& rt, Wanted wanted);
  /// Copies the entries of a block that are factors.
  void put(Index front, const FrontBlock<T>& block) const;
  SharedSupernodes<T> finish();

 private:
  const AssemblyTree& tree_;
  SharedSupernodes<T> result_;
  Array<Index> node_of_front_;
  Array<Index> copied_;  ///< The fronts whose values `put` brings.
};

/// Factors that a subtree has left in host memory are not copied, so the result lasts only as long as they do.
template <class T>
SharedSupernodes<T> supernodes_of(const FactorView<T>& view, const Scaling& scaling, Wanted wanted);

}  // namespace sluice
