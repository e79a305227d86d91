// The kernels of L D L' that are compiled apart from the others, in symmetric.cpp, and the product that they call.
#pragma once

#include "sluice/kernels/cpu.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

template <class T>
void factor_symmetric_panel(View<T> panel, PlannedPairs planned, PivotRule<Real<T>> rule, PivotRecord<Index> record,
                            T* scratch);

template <class T>
void make_upper(const BlockDiagonal<T>& d, ConstView<T> l, View<T> u);

template <class T>
void lower_product(ConstView<T> minuend, ConstView<T> a, ConstView<T> b, View<T> c);

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
