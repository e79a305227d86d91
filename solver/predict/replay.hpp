// A refactorization on paper. Each rank in turn runs the solver's own mapping, partition and schedules against a
// `Recorder`, and a simulation then times all that they have submitted. No pivot fails.
#pragma once

#include "distributed/mapping.hpp"
#include "predict/recorder.hpp"

namespace sluice::predict {

struct Prediction {
  Timing timing;
  double values_seconds = 0;  ///< Before it: one rank hands out the matrix's values.
  double flops = 0;
  double most_flops = 0;  ///< On one rank.
  Offset bytes_sent = 0;  ///< These two are for the shared fronts, by all ranks.
  Offset messages = 0;

  double seconds() const { return values_seconds + timing.seconds; }
};

Prediction replay(const AssemblyTree& tree, const distributed::Cluster& cluster, const Hardware& hardware);

}  // namespace sluice::predict
