// Many systems with one pattern and one order of pivots, which go through the same operations side by side.
//
// They form *groups* of eight. In a group's arrays, each *slot* holds one number of each of its systems, next to each
// other: a CPU takes them in its vector lanes, and a GPU in neighbouring threads. The last system fills up its group.
#pragma once

#include "sluice/kernels/values.hpp"

namespace sluice::kernels::lockstep {

inline constexpr int lanes = 8;

/// out[target] = (in[source] - the sum of its terms) * factors[pivot]. A source or a pivot that is negative is left
/// out.
struct Step {
  static constexpr Index inverts = -2;  ///< As the pivot: the step makes one, and stores its inverse.

  Index target;
  Index source;
  Index pivot;
  Index first_term;  ///< Its terms end where those of the next step begin.
};

/// factors[factor] * out[result].
struct Term {
  Index factor;
  Index result;
};

/// A factorization, in which `out` is `factors`, or a triangular solve. Each step needs only earlier ones.
struct Recurrence {
  Index size;
  const Step* steps;  ///< With one more, for its `first_term`.
  const Term* terms;
  Index levels;               ///< For a GPU: the runs of steps that do not need each other.
  const Index* level_starts;  ///< One more than there are levels.
};

/// The arrays of all groups, one group after the other.
template <class T>
struct Groups {
  Offset systems;
  Index entries;         ///< The slots of a group's matrix.
  Index factor_entries;  ///< Those of its factors.
  T* values;
  T* factors;
};

template <class T>
struct Factoring {
  Groups<T> groups;
  Recurrence elimination;
  const T* given;  ///< The caller's values, system after system.
  Offset given_entries;
  Sources sources;
  Index* failed;  ///< For each system: 1 if its factors are not finite, and otherwise 0.
};

/// What the check of one solution has found.
struct Verdict {
  double error;          ///< The componentwise backward error, or up to twice that in complex arithmetic.
  double amplification;  ///< How much larger |A||x| is than b, with each row divided by its sum in |A|.
  Index steps;           ///< Of refinement.
};

template <class T>
struct Solving {
  static constexpr int work_vectors = 4;

  Groups<T> groups;
  Recurrence forward;
  Recurrence backward;
  /// The rows of the matrix or of its transpose, and the slot of each entry. Null slots stand for their own order.
  Index order;
  const Offset* starts;
  const Index* cols;
  const Offset* slots;
  bool conjugated;  ///< Whether b is conjugated first, and x last.
  double target;    ///< The backward error at which refinement stops.
  const T* b;       ///< System after system, as is x.
  T* x;
  Verdict* verdicts;
};

/// These do one group, on the calling thread. `work` has `order` slots for each work vector.
template <class T>
void factor_on_cpu(const Factoring<T>& job, Offset group);
template <class T>
void solve_on_cpu(const Solving<T>& job, Offset group, T* work);

}  // namespace sluice::kernels::lockstep
