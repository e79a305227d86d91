// Compiled once for each instruction set, under the same rules as table.cpp.

#include "cpu/vector/symmetric_panel.hpp"
#include "cpu/vector/upper.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

#define INSTANTIATE(T)                                                                                     \
  template void factor_symmetric_panel(View<T>, PlannedPairs, PivotRule<Real<T>>, PivotRecord<Index>, T*); \
  template void make_upper(const BlockDiagonal<T>&, ConstView<T>, View<T>);
SLUICE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
