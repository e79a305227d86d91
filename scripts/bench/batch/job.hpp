// The common half of the benchmarks of batches: PROGRAM SYSTEMS MATRIX...
//
// Each system has the matrix's values, each changed by up to 1%, and a b whose solution is near 1. The time is the
// least of three rounds of a refactorization and a solve of all systems. The error is the worst componentwise backward
// error.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <random>

#include "sluice/batch.hpp"
#include "sluice/io/read.hpp"

namespace sluice::bench {

struct BatchJob {
  int systems;
  int order;
  std::vector<int> starts;
  std::vector<int> cols;
  std::vector<double> values;
  std::vector<double> b;

  BatchJob(const io::Csr& a, int count)
      : systems(count), order(a.rows), starts(a.starts.begin(), a.starts.end()), cols(a.col) {
    if (a.complex) throw std::runtime_error("the matrix must be real");
    std::minstd_rand engine(1);
    std::uniform_real_distribution<double> near_one(0.99, 1.01);
    for (int system = 0; system < systems; ++system) {
      for (int i = 0; i < order; ++i) {
        b.push_back(0);
        for (int k = starts[i]; k < starts[i + 1]; ++k) b.back() += values.emplace_back(a.values[k] * near_one(engine));
      }
    }
  }

  double error_of(const std::vector<double>& x) const {
    double worst = 0;
    for (std::size_t row = 0, e = 0; row < b.size(); ++row) {
      const std::size_t i = row % order;
      long double residual = b[row];
      double size = std::abs(b[row]) + 1e-300;
      for (int k = starts[i]; k < starts[i + 1]; ++k, ++e) {
        residual -= static_cast<long double>(values[e]) * x[row - i + cols[k]];
        size += std::abs(values[e] * x[row - i + cols[k]]);
      }
      const auto error = static_cast<double>(std::abs(residual) / size);
      worst = std::max(worst, std::isnan(error) ? HUGE_VAL : error);
    }
    return worst;
  }
};

struct BatchResult {
  double seconds = HUGE_VAL;
  double error = 0;
};

/// After a round to warm up.
template <class Round>
double least_seconds(Round round) {
  round();
  double least = HUGE_VAL;
  for (int repeat = 0; repeat < 3; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    round();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

/// The arrays lie where the options say.
inline double sluice_seconds(const BatchJob& job, const Options& options, const double* values, const double* b,
                             double* x) {
  BatchSolver<double> solver(options);
  solver.analyze(Pattern::csr(job.order, job.starts, job.cols));
  const double seconds = least_seconds([&] {
    if (solver.factor({values, job.values.size()}) + solver.solve({b, job.b.size()}, {x, job.b.size()}) == 0) return;
    const auto failed =
        std::ranges::find_if(solver.outcomes(), [](const Outcome& outcome) { return !!outcome.failure; });
    throw std::runtime_error("sluice has failed on a system: " + failed->message);
  });
  const auto alone = std::ranges::count_if(solver.outcomes(), [](const Outcome& outcome) { return outcome.alone; });
  fmt::print("{} | {} | ", solver.statistics().factor_entries, alone);
  return seconds;
}

/// `ours(job)` and `theirs(job)` each return a `BatchResult`.
template <class Ours, class Theirs>
int compare_batches(const std::vector<std::string>& words, Ours ours, Theirs theirs) try {
  if (words.size() < 3) throw std::runtime_error("usage: SYSTEMS MATRIX...");
  fmt::print("| matrix | order | factor entries | alone | sluice, ms | error | the peer, ms | error | ratio |\n");
  double logarithms = 0;
  for (const std::string& path : std::span(words).subspan(2)) {
    const BatchJob job(io::to_csr(io::read_matrix(path).matrix), std::stoi(words[1]));
    fmt::print("| {} | {} | ", std::filesystem::path(path).stem().stem().string(), job.order);
    const BatchResult own = ours(job);
    const BatchResult peer = theirs(job);
    fmt::print("{:.3g} | {:.0e} | {:.3g} | {:.0e} | {:.2f} |\n", 1e3 * own.seconds, own.error, 1e3 * peer.seconds,
               peer.error, peer.seconds / own.seconds);
    std::fflush(stdout);
    logarithms += std::log(peer.seconds / own.seconds);
  }
  fmt::print("geometric mean: {:.2f}\n", std::exp(logarithms / static_cast<double>(words.size() - 2)));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

}  // namespace sluice::bench
