// Every rate and latency by which the solver predicts a time. A name ends in its unit, or a comment gives it.
//
// They were measured on a server core with AVX-512 and on an H200, and are good to a small factor. Those of another GPU
// are scaled by its peaks. No clock is read, so that the same input on the same machine always gets the same plan.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice::model {

/// The seconds that a method takes for a whole factorization of a real matrix, as a sum over what it must do.
struct FactorSeconds {
  double fixed;
  double pivot;
  double entry;  ///< For an entry of the factors, with the assembly that comes with it.
  double flop;
};

inline constexpr FactorSeconds fronts_on_a_core{0, 60e-9, 8e-9, 1 / 35e9};
inline constexpr FactorSeconds fronts_on_a_gpu{1e-3, 2e-9, 0.07e-9, 1 / 50e12};
inline constexpr FactorSeconds columns_on_a_core{0, 15e-9, 3e-9, 0.4e-9};
inline constexpr double complex_column_flop_seconds = 1e-9;

/// The seconds that each part of one real front adds to a factorization and its solves.
struct FrontSeconds {
  double front;
  double contribution;  ///< For an entry of its contribution block.
  double entry;         ///< For an entry of the factors.
  double flop;
};

inline constexpr FrontSeconds front_on_a_core{50e-9, 0.4e-9, 2e-9, fronts_on_a_core.flop};
/// Most fronts are small, and a GPU does their flops at about half its rate.
inline constexpr FrontSeconds front_on_a_gpu{40e-9, 12e-12, 150e-12, 2 * fronts_on_a_gpu.flop};

/// What a GPU waits for in a factorization and a solve, however little work there is: each level of the tree, and each
/// pivot on the way from a leaf to the root.
inline constexpr double gpu_level_seconds = 11e-6;
inline constexpr double gpu_path_pivot_seconds = 0.35e-6;

/// A GPU's speed as a share of the H200's. It divides the seconds above.
struct GpuSpeed {
  double flops = 1;
  double memory = 1;
};

/// The H200's peaks in a second. That of the flops is the same in both precisions.
inline constexpr double h200_flops = 2.0 * 128 * 132 * 1.98e9;
inline constexpr double h200_bytes = 4.8e12;
/// With factors in single precision, the batches of small fronts still multiply in double. Their share of the flops is
/// a guess.
inline constexpr double batched_flop_share = 0.1;

/// The share of a core's speed that each further core adds.
inline constexpr double core_efficiency = 0.75;

/// The time of a core, counted in the flops that it could have done instead.
inline constexpr double front_overhead_flops = 4000;
inline constexpr double entry_assembly_flops = 16;
inline constexpr double least_task_flops = 2e6;
inline constexpr double least_tiled_tree_flops = 20e6;  ///< In a tree with less work, tiles cost more than they save.
/// With fewer entries in the factors, the tasks of a solve cost more than other threads save.
inline constexpr std::int64_t least_shared_solve_entries = 250'000;

inline constexpr double gpu_start_seconds = 0.4;
/// What is left of that where the process has a context, and where the runtime has started the GPU too.
inline constexpr double gpu_attach_seconds = 35e-3;
inline constexpr double gpu_first_use_seconds = 5e-3;
/// The analysis of a matrix with so many entries hides the start of a GPU, or the 0.15 s in which it loads cuBLAS.
inline constexpr std::int64_t entries_that_hide_gpu_start = 2'000'000;
inline constexpr std::int64_t entries_that_hide_cublas_start = 1'000'000;

/// Ordering, for each vertex and each end of an edge, on one core.
inline constexpr double minimum_degree_step_seconds = 50e-9;
inline constexpr double dissection_step_seconds = 280e-9;
inline constexpr double flow_step_seconds = 100e-9;  ///< For each side of a separator's band.
/// The share of a dissection that runs on one thread.
inline constexpr double dissection_serial_share = 0.06;

/// What sharing a front between ranks costs: some rounds of messages, and a factor on its arithmetic for waiting.
inline constexpr double sharing_seconds = 100e-6;
inline constexpr double sharing_slowdown = 1.15;
/// A rank that would work for less is left out.
inline constexpr double least_rank_seconds = 5e-3;

// The rest serves only the predictions of sluice-predict, which time each task and message.

/// A cluster's links.
struct Network {
  double latency = 5e-6;          ///< Seconds for a message.
  double bandwidth = 25e9;        ///< Bytes a second into one rank, and out of it.
  bool reaches_gpus = false;      ///< Otherwise a GPU's messages are staged through pinned memory.
  bool is_shared_memory = false;  ///< The receiver's core copies each message.
};

/// What a message and a task cost the thread that communicates.
inline constexpr double message_seconds = 2e-6;
inline constexpr double submission_seconds = 2e-6;
/// A longer message starts only when its receiver asks for it.
inline constexpr std::size_t eager_bytes = 4096;
/// A copy between a GPU and pinned memory: bytes a second in each direction, and the seconds until its end is seen.
inline constexpr double pinned_copy_bytes = 55e9;
inline constexpr double pinned_copy_seconds = 15e-6;
/// Bytes a second at which a thread gathers the matrix's values to hand them out, and the threads that add to that.
inline constexpr double gathering_bytes = 5e9;
inline constexpr int gathering_threads = 4;

/// A task takes the sum of the times for its start, its flops, its bytes and its steps.
struct Processor {
  bool is_gpu;
  double task_seconds;
  double flops;  ///< In a second, as are the bytes.
  double bytes;
  double step_seconds;
  double small_front_speed;   ///< The share of `flops` that subtrees and forests reach.
  double small_front_passes;  ///< How often they move each entry of a front.
};

/// Its flops and bytes give the measured rates of DGEMM for inner sizes from 32 to 8192. A step is a pivot.
inline constexpr Processor h200{true, 4e-6, 60e12, 3.6e12, 25e-6 / 32, 0.5, 6};
inline constexpr std::int64_t h200_memory = 139LL << 30;
/// A prediction measures the flops of the core that it runs on.
inline constexpr Processor server_core{false, 2e-6, 35e9, 28e9, 40e-9, 0.95, 2};

}  // namespace sluice::model
