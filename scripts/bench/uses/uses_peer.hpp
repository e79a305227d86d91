// The common half of the peers' drivers: DRIVER MATRIX general|symmetric|definite KEEP|- RESULT
//
// With a file of unknowns to keep, counted from 0, a driver makes their Schur complement, and with '-' the diagonal of
// the inverse. It writes the raw numbers to RESULT, and prints the seconds of each phase as soon as that has ended.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <fstream>

#include "sluice/io/read.hpp"

namespace sluice::bench {

/// By rows, and counted from 0. A symmetric matrix has only its upper triangle, with the whole diagonal.
template <class T>
struct Job {
  int order;
  bool symmetric;
  bool definite;
  std::vector<int> keep{};
  std::vector<int> starts = {0};
  std::vector<int> cols{};
  std::vector<T> values{};
};

template <class Work>
void phase(const char* name, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  fmt::print("{} {}\n", name, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  std::fflush(stdout);
}

template <class T, class Run>
void run_job(const io::Csr& a, const std::vector<std::string>& words, Run run) {
  Job<T> job{a.rows, words[2] != "general", words[2] == "definite"};
  if (words[3] != "-") {
    for (const double number : io::read_list(words[3])) job.keep.push_back(static_cast<int>(number));
  }
  for (int i = 0; i < a.rows; ++i) {
    if (job.symmetric) job.cols.push_back(i), job.values.push_back(0);
    for (auto k = a.starts[i]; k < a.starts[i + 1]; ++k) {
      if (job.symmetric && a.col[k] == i) job.values.back() = a.view<T>()[k];
      if (!job.symmetric || a.col[k] > i) job.cols.push_back(a.col[k]), job.values.push_back(a.view<T>()[k]);
    }
    job.starts.push_back(static_cast<int>(job.cols.size()));
  }
  const std::vector<T> result = run(job);
  std::ofstream(words[4], std::ios::binary)
      .write(reinterpret_cast<const char*>(result.data()), result.size() * sizeof(T));
}

/// `run(job)` returns the result. Of a Schur complement that is its rows, or for a symmetric one their lower triangle.
template <class Run>
int run_peer(const std::vector<std::string>& words, Run run) try {
  if (words.size() != 5) throw std::runtime_error("usage: MATRIX general|symmetric|definite KEEP|- RESULT");
  const io::Csr a = io::to_csr(io::read_matrix(words[1]).matrix);
  a.complex ? run_job<std::complex<double>>(a, words, run) : run_job<double>(a, words, run);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

}  // namespace sluice::bench
