// What all ranks do in a factorization, as a graph, and the time that a cluster takes for it.
#pragma once

#include <array>
#include <deque>

#include "core/types.hpp"

namespace sluice::predict {

/// What a job occupies. Each rank has one of each, but for its several cores.
enum class Unit : unsigned char { core, gpu, link, upload, download };
inline constexpr int units_of_a_rank = 5;

/// What its time counts as.
enum class Charge : unsigned char { own_fronts, shared_fronts, messages, copies };

struct Job {
  int rank;
  Unit unit;
  Charge charge;
  float seconds = 0;  ///< For which it occupies the unit.
  float latency = 0;  ///< After that, until its result is there.
  std::int64_t priority = 0;
  int peer = none;  ///< These two are for the link: where the message goes, and its size.
  float bytes = 0;
  float allocates = 0;  ///< Bytes, at its start.
  float frees = 0;      ///< Bytes, at its end.
};

struct Graph {
  std::deque<Job> jobs;
  std::deque<std::pair<Index, Index>> edges;  ///< The second job of each waits for the first.

  Index add(const Job& job) {
    jobs.push_back(job);
    return count(jobs) - 1;
  }
  /// Nothing if the first is `none`.
  void order(Index first, Index second) {
    if (first != none) edges.emplace_back(first, second);
  }
};

/// The critical path is the chain that ends with the last job, and in which each job was the last that the next one
/// waited for.
struct Timing {
  double seconds = 0;
  std::array<double, 4> path_seconds{};  ///< By `Charge`. They include the waits for a unit, and add up to the whole.
  double path_bytes = 0;                 ///< Of the messages on it.
  double most_bytes = 0;                 ///< That one rank holds at one time.
};

/// A core takes the job of the highest priority, and keeps to it. A GPU lets such a job interrupt others. A link
/// serves its peers in turn, and each one's messages in order; they also queue at the receiver.
Timing simulate(const Graph& graph, int ranks, int cores);

}  // namespace sluice::predict
