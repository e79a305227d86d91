// The functions of sluice/kernels/lockstep.hpp, for one instruction set.
#pragma once

#include "sluice/kernels/lockstep.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

template <class T>
void factor_group(const lockstep::Factoring<T>& job, Offset group);
template <class T>
void solve_group(const lockstep::Solving<T>& job, Offset group, T* work);

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
