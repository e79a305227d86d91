// A factorization on paper: the solver's own mapping and layouts, timed by its cost model and a stated network.
#pragma once

#include "distributed/mapping.hpp"

namespace sluice::bench {

using model::Network;

/// What the rank that ends last has spent its time on.
struct Seconds {
  double values = 0;  ///< Rank 0 handing out the matrix's values.
  double subtrees = 0;
  double assembly = 0;  ///< Of shared fronts.
  double updates = 0;
  double panels = 0;  ///< The part of their factoring and travel that the updates do not hide.

  double total() const { return values + subtrees + assembly + updates + panels; }
};

/// No pivot is delayed.
struct Prediction {
  Seconds seconds;
  double flops = 0;
  double most_flops = 0;  ///< On one rank.
  double bytes_sent = 0;  ///< By all ranks.
  double most_bytes = 0;  ///< That one rank holds of fronts, factors and messages.
};

Prediction replay(const AssemblyTree& tree, const distributed::Cluster& cluster, const Network& network);

}  // namespace sluice::bench
