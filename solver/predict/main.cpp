// sluice-predict: predicts a refactorization on numbers of ranks that are not at hand, as a row of CSV for each.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "core/import.hpp"
#include "core/stopwatch.hpp"
#include "core/symmetry.hpp"
#include "predict/replay.hpp"
#include "sluice/io/read.hpp"
#include "sluice/matrices/generate.hpp"
#include "symbolic/analysis.hpp"

namespace sluice::predict {
namespace {

struct Request {
  std::string problem;
  std::vector<int> ranks;
  int threads = 1;
  int grid_rows = 0;
  bool gpu = false;
  bool lu = false;
  double gflops = 0;
  model::Network network;
};

void describe(CLI::App& app, Request& request) {
  const CLI::Range some(1, 1 << 16);
  app.option_defaults()->always_capture_default();
  app.add_option("problem", request.problem, "A matrix file, or FAMILY:SIDE")->required();
  app.add_option("ranks", request.ranks, "Numbers of ranks")->required()->check(some)->default_str("");
  app.add_flag("--gpu", request.gpu, "Each rank has a GPU like the H200");
  app.add_option("--threads", request.threads, "Of each rank")->check(some);
  app.add_option("--gflops", request.gflops, "Of one core in a product; 0 measures this one")
      ->check(CLI::NonNegativeNumber);
  app.add_flag("--lu", request.lu, "Take LU for a symmetric matrix too");
  app.add_option("-P", request.grid_rows, "Rows of the process grid; 0 leaves them to the solver")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--latency", request.network.latency, "Seconds for a message")->check(CLI::NonNegativeNumber);
  app.add_option("--bandwidth", request.network.bandwidth, "Bytes a second into a rank, and out of it")
      ->check(CLI::PositiveNumber);
  app.add_flag("--gpu-direct", request.network.reaches_gpus, "MPI is CUDA-aware");
  app.add_flag("--one-host", request.network.is_shared_memory, "The ranks' own cores copy the messages");
}

/// The best of some products like those of a large front.
double flops_of_this_core() {
  constexpr Index rows = 1024, width = 192;
  const std::vector<double> a(rows * width, 1);
  std::vector<double> c(rows * width);
  double least = HUGE_VAL;
  for (int trial = 0; trial < 100; ++trial) {
    Stopwatch clock;
    kernels::cpu::subtract_product(packed(a.data(), rows, width), packed(a.data(), width, width),
                                   packed(c.data(), rows, width));
    least = std::min(least, clock.lap());
  }
  return 2.0 * rows * width * width / least;
}

template <class T>
AssemblyTree tree_of(const io::Csr& csr, const Request& request, Machine machine) {
  runtime::Runtime rt({.gpus = 0});
  const Import import(rt, Pattern::csr(csr.rows, csr.starts, csr.col), 1);
  const SparseView<T> matrix{import.pattern(), csr.view<T>()};
  Symmetry symmetry = Symmetry::general;
  for (const Symmetry each : {Symmetry::symmetric, Symmetry::hermitian}) {
    if (!request.lu && SymmetryTest(rt, import.pattern()).find_misfit(csr.view<T>(), each) == none) symmetry = each;
  }
  Options options;
  options.placement = request.gpu ? Placement::gpu : Placement::cpu;
  return analyze(rt, matrix, match_and_scale(rt, matrix, false, 1), options, machine, symmetry).tree;
}

void predict(const Request& request) {
  for (const int ranks : request.ranks) {
    if (ranks % std::max(request.grid_rows, 1) != 0)
      throw std::invalid_argument(fmt::format("{} ranks make no grid of {} rows", ranks, request.grid_rows));
  }
  Hardware hardware{request.gpu ? model::h200 : model::server_core, request.network};
  if (!request.gpu) hardware.processor.flops = request.gflops > 0 ? request.gflops * 1e9 : flops_of_this_core();
  const Machine machine{request.threads, request.gpu, request.gpu};
  io::Csr csr = io::to_csr(matrices::is_model_problem(request.problem) ? matrices::generate(request.problem)
                                                                       : io::read_matrix(request.problem).matrix);
  if (csr.rows != csr.cols) throw std::invalid_argument(request.problem + " is not square");
  const bool complex = csr.complex;
  const AssemblyTree tree = (complex ? tree_of<std::complex<double>> : tree_of<double>)(csr, request, machine);
  csr = {};

  fmt::print(
      "ranks,ranks_used,refactor_s,values_s,own_fronts_s,shared_fronts_s,messages_s,copies_s,path_mib,factor_flops,"
      "most_flop_share,factor_mib_sent,messages,most_mib\n");
  for (const int ranks : request.ranks) {
    distributed::Cluster cluster{ranks, machine, complex, none, request.grid_rows};
    cluster.ranks = distributed::ranks_worth_using(tree, cluster);
    const Prediction p = replay(tree, cluster, hardware);
    const auto& [own, shared, messages, copies] = p.timing.path_seconds;
    constexpr double mib = 1 << 20;
    fmt::print("{},{},{:.3g},{:.3g},{:.3g},{:.3g},{:.3g},{:.3g},{:.1f},{:.6g},{:.4g},{:.1f},{},{:.0f}\n", ranks,
               cluster.ranks, p.seconds(), p.values_seconds, own, shared, messages, copies, p.timing.path_bytes / mib,
               p.flops, p.most_flops / p.flops, static_cast<double>(p.bytes_sent) / mib, p.messages,
               p.timing.most_bytes / mib);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace sluice::predict

int main(int argc, char** argv) try {
  CLI::App app("Predicts a refactorization on ranks that are not at hand. See docs/prediction.md.", "sluice-predict");
  sluice::predict::Request request;
  sluice::predict::describe(app, request);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  sluice::predict::predict(request);
} catch (const std::exception& error) {
  fmt::print(stderr, "sluice-predict: {}\n", error.what());
  return 2;
}
