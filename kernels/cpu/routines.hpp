// The kernels are compiled once for each instruction set (see vector/), and reached through a table.
#pragma once

#include <vector>

#include "sluice/kernels/lockstep.hpp"
#include "sluice/kernels/sweep.hpp"

namespace sluice::kernels::cpu {

/// The functions of sluice/kernels/cpu.hpp, sweep.hpp and lockstep.hpp, for one instruction set.
template <class T>
struct Routines {
  const char* instruction_set;
  Index (*factor_panel)(View<T>, Index, Real<T>, Index*, Index*);
  Index (*factor_front)(FrontView<T>, Real<T>, Index*, Index*);
  bool (*factor_on_diagonal)(T*, Real<T>, const FrontView<T>&);
  void (*swap_rows)(View<T>, const Index*, Index);
  void (*solve_triangle)(Triangle, ConstView<T>, View<T>);
  void (*solve_front)(Triangle, ConstFrontView<T>, View<T>);
  void (*sweep_fronts)(Triangle, Symmetry, std::span<const SweptFront<T>>, Index, std::span<const Index>, View<T>, T*);
  void (*subtract_product)(ConstView<T>, ConstView<T>, View<T>);
  void (*negated_product)(ConstView<T>, ConstView<T>, View<T>);
  void (*subtract_transposed_product)(ConstView<T>, ConstView<T>, View<T>);
  void (*extend_add)(const ConstView<T>&, const Index*, const Index*, Index, const View<T>&, Index);
  void (*extend_add_front)(ConstView<T>, const Index*, const Index*, FrontView<T>);
  void (*factor_symmetric_panel)(View<T>, PlannedPairs, PivotRule<Real<T>>, PivotRecord<Index>, T*);
  void (*make_upper)(const BlockDiagonal<T>&, ConstView<T>, View<T>);
  void (*lower_product)(ConstView<T>, ConstView<T>, ConstView<T>, View<T>);
  void (*extend_add_lower)(const ConstView<T>&, const Index*, Symmetry, Index, const View<T>&);
  void (*factor_group)(const lockstep::Factoring<T>&, Offset);
  void (*solve_group)(const lockstep::Solving<T>&, Offset, T*);
};

namespace portable {
template <class T>
Routines<T> routines();
}
namespace avx2 {
template <class T>
Routines<T> routines();
}
namespace avx512 {
template <class T>
Routines<T> routines();
}

/// The tables that this CPU can run, the quickest last.
template <class T>
std::vector<Routines<T>> supported_routines();

}  // namespace sluice::kernels::cpu
