#pragma once

#include "core/machine_model.hpp"
#include "core/types.hpp"
#include "sluice/options.hpp"

namespace sluice {

class Dissector;

/// What a factorization may run on.
struct Machine {
  int threads = 1;
  bool gpu = false;
  bool gpu_started = false;              ///< The GPU's context exists or is on its way, so using it costs no start-up.
  model::GpuSpeed gpu_speed{};           ///< That of an H200 until the GPU has started, and can be asked.
  bool keeps_levels = false;             ///< For tests, in which small matrices must give a GPU trees of many levels.
  const Dissector* dissector = nullptr;  ///< Unless it is null, it stands in for `nested_dissection`.
};

/// The size of a factorization.
struct Workload {
  double flops = 0;    ///< In the matrix's own arithmetic.
  Offset entries = 0;  ///< Of L and U.
  Index order = 0;
  bool complex = false;
  Index depth = 0;  ///< The pivots on the longest path from a leaf to a root, which must be taken one after another.
};

/// The time of one multifrontal factorization: on the GPU if the machine has one, without its start-up.
double predicted_factor_seconds(const Workload& work, Machine machine);

/// Whether a GPU is to factor: as `placement` says, or else if it saves more than its start-up costs.
bool gpu_pays(const Workload& work, const Options& options, Machine machine);

/// The model's seconds for a front, in the matrix's own arithmetic.
struct FrontCosts : model::FrontSeconds {
  /// A front with more pivots than this never joins its parent while a sibling as large could run beside it.
  Index most_pivots_held_up;
  double level = 0;  ///< For each level of the tree, on a device that goes by levels.
  double pivot = 0;  ///< For each pivot on the longest path, likewise.

  /// All but those two.
  double of(Index pivots, Index border) const;
};

FrontCosts front_costs(bool complex, Machine machine);

}  // namespace sluice
