// Compiled once for each instruction set, into the namespace SLUICE_INSTRUCTION_SET.
//
// Whatever this file uses from outside that namespace must be inlined. The linker keeps one copy of an inline function,
// and might keep one with instructions that the CPU lacks. The test `kernels.instruction_sets_stay_apart` checks this.

#include "cpu/routines.hpp"
#include "cpu/vector/assembly.hpp"
#include "cpu/vector/diagonal.hpp"
#include "cpu/vector/lockstep.hpp"
#include "cpu/vector/panel.hpp"
#include "cpu/vector/sweep.hpp"
#include "cpu/vector/symmetric.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

template <class T>
Routines<T> routines() {
  return {.instruction_set = SLUICE_INSTRUCTION_SET_NAME,
          .factor_panel = factor_panel<T>,
          .factor_front = factor_front<T>,
          .factor_on_diagonal = factor_on_diagonal<T>,
          .swap_rows = swap_rows<T>,
          .solve_triangle = solve_triangle<T>,
          .solve_front = solve_front<T>,
          .sweep_fronts = sweep_fronts<T>,
          .subtract_product = subtract_product<T>,
          .negated_product = negated_product<T>,
          .subtract_transposed_product = subtract_transposed_product<T>,
          .extend_add = extend_add<T>,
          .extend_add_front = extend_add_front<T>,
          .factor_symmetric_panel = factor_symmetric_panel<T>,
          .make_upper = make_upper<T>,
          .lower_product = lower_product<T>,
          .extend_add_lower = extend_add_lower<T>,
          .factor_group = factor_group<T>,
          .solve_group = solve_group<T>};
}

#define INSTANTIATE(T)             \
  template Routines<T> routines(); \
  template void lower_product(ConstView<T>, ConstView<T>, ConstView<T>, View<T>);
SLUICE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
