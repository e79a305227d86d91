// The figures of one system's solution, and their two forms: JSON for programs and a summary for people.
#pragma once

#include <complex>
#include <optional>
#include <span>
#include <string>

#include "arguments.hpp"
#include "sluice/rank_pool.hpp"
#include "sluice/runtime/counters.hpp"

namespace sluice::cli {

/// Wall times in seconds. A phase that was not reached is empty.
struct Times {
  std::optional<double> startup, read, analyze, factor, first_solve, repeats, estimate, write;
  std::optional<double> refactor, solve;  ///< The least of each: they lie within the phases.

  double total() const;
};

struct RankRecord {
  std::string host;
  int threads = 0;
  std::string gpu;  ///< Its name, if one was used.
  RankFigures figures;
};

struct Record {
  std::string name;
  std::string format;
  std::int64_t order = 0;
  std::int64_t entries = 0;
  Operation operation = Operation::plain;
  std::string right_hand_side;  ///< Where it came from. Empty if it was made from the known vector.
  int columns = 0;

  std::optional<Error> failure;
  bool analysis_reused = false;
  Times times;
  Statistics statistics;
  std::optional<Form> form;
  std::optional<Inertia> inertia;
  std::optional<std::int64_t> rank;
  std::optional<Accuracy> accuracy;
  std::optional<Determinant<std::complex<double>>> determinant;
  std::optional<double> condition, solution_condition, forward_error, forward_error_bound;

  std::string scheduler;
  runtime::Counters counters;  ///< Of rank 0.
  std::vector<RankRecord> ranks;

  /// The largest of that figure on any rank.
  std::int64_t most(std::int64_t RankFigures::*figure) const;
};

/// One JSON object, which describes the last system and lists those before it.
std::string to_json(std::span<const Record> records);

std::string summary_of(const Record& record);

/// Such as "multifrontal LU, amd ordering". Only factors can tell whether their form is Cholesky's.
std::string method_of(const Statistics& statistics, std::optional<Form> form = {});

/// Whether the failure lies in the matrix, so that there still is a record of the attempt.
inline bool leaves_unsolved(Failure failure) {
  return failure == Failure::singular || failure == Failure::inaccurate || failure == Failure::indefinite;
}

}  // namespace sluice::cli
