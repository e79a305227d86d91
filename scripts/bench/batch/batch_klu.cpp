// A batch on the CPU, beside a loop over KLU on as many threads. KLU keeps the pivots of the first system, solves each
// system at once after factoring it, and neither refines nor checks.
#include <klu.h>

#include <thread>

#include "job.hpp"

namespace {

using sluice::bench::BatchJob;
using sluice::bench::BatchResult;

/// KLU takes columns, so it factors the transpose.
class Klu {
 public:
  explicit Klu(const BatchJob& job) : starts_(job.starts), cols_(job.cols) {
    klu_defaults(&common_);
    symbolic_ = klu_analyze(job.order, starts_.data(), cols_.data(), &common_);
    numeric_ = klu_factor(starts_.data(), cols_.data(), const_cast<double*>(job.values.data()), symbolic_, &common_);
    if (numeric_ == nullptr) throw std::runtime_error("KLU has failed");
  }
  Klu(const Klu&) = delete;
  Klu& operator=(const Klu&) = delete;
  ~Klu() {
    klu_free_numeric(&numeric_, &common_);
    klu_free_symbolic(&symbolic_, &common_);
  }

  void refactor_and_solve(const BatchJob& job, std::size_t system, double* all_x) {
    double* const x = all_x + system * job.order;
    std::copy_n(&job.b[system * job.order], job.order, x);
    klu_refactor(starts_.data(), cols_.data(), const_cast<double*>(&job.values[system * cols_.size()]), symbolic_,
                 numeric_, &common_);
    klu_tsolve(symbolic_, numeric_, job.order, 1, x, &common_);
  }

 private:
  std::vector<int> starts_;
  std::vector<int> cols_;
  klu_common common_{};
  klu_symbolic* symbolic_ = nullptr;
  klu_numeric* numeric_ = nullptr;
};

const int threads = static_cast<int>(std::thread::hardware_concurrency());

BatchResult with_sluice(const BatchJob& job) {
  std::vector<double> x(job.b.size());
  return {sluice_seconds(job, {.threads = threads}, job.values.data(), job.b.data(), x.data()), job.error_of(x)};
}

BatchResult with_klu(const BatchJob& job) {
  std::vector<double> x(job.b.size());
  std::vector<std::unique_ptr<Klu>> solvers(threads);
  for (std::unique_ptr<Klu>& solver : solvers) solver = std::make_unique<Klu>(job);
  const double seconds = sluice::bench::least_seconds([&] {
    std::vector<std::jthread> workers(threads);
    for (int t = 0; t < threads; ++t) {
      workers[t] = std::jthread([&, t] {
        for (int system = t; system < job.systems; system += threads)
          solvers[t]->refactor_and_solve(job, system, x.data());
      });
    }
  });
  return {seconds, job.error_of(x)};
}

}  // namespace

int main(int argc, char** argv) { return sluice::bench::compare_batches({argv, argv + argc}, with_sluice, with_klu); }
