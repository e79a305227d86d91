#pragma once

#include "factor/devices.hpp"
#include "symbolic/assembly_tree.hpp"

namespace sluice {

/// An assembly tree, with handles on the arrays that a GPU needs. They are uploaded once and stay there.
struct Structure {
  const AssemblyTree tree;
  Data<const Entry> entries;
  Data<const Index> row_maps;
  Data<const Index> col_maps;
  Data<const Index> row_order;
  Data<const Index> col_order;
  Offset factor_entries = 0;
  double factor_flops = 0;

  Structure(runtime::Runtime& rt, AssemblyTree planned)
      : tree(std::move(planned)),
        entries(lend(rt, tree.entries)),
        row_maps(lend(rt, tree.row_maps)),
        col_maps(tree.col_maps.empty() ? row_maps : lend(rt, tree.col_maps)),
        row_order(lend(rt, tree.row_order)),
        col_order(lend(rt, tree.col_order)) {
    for (const Front& front : tree.fronts) {
      factor_entries += sluice::factor_entries(front.pivots, front.border);
      factor_flops += sluice::factor_flops(front.pivots, front.border);
    }
  }
};

}  // namespace sluice
