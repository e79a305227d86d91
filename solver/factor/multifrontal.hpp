#pragma once

#include <memory>

#include "core/scaling.hpp"
#include "factor/devices.hpp"
#include "factor/factorization.hpp"
#include "factor/partition.hpp"

namespace sluice {

/// Multifrontal LU on the CPU or on GPUs, as `target` says. `scaling` is the one that the tree's entries carry.
template <class T>
std::unique_ptr<Factorization<T>> make_multifrontal(Devices<T>& devices, AssemblyTree tree, Scaling scaling,
                                                    const Target& target);

}  // namespace sluice
