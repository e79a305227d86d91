// Times each step of the analysis, and compares the flops that its ordering leaves with those under METIS.
//
//   bench_analysis [--threads N] [--ordering NAME] [--factorizations K] [--gpu] [--metis] [--repeat K] PROBLEM...
//
// A problem is a file or FAMILY:SIDE. --gpu plans for a GPU, and needs none.
#include "symbolic/analysis.hpp"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <map>

#include "core/import.hpp"
#include "core/symmetry.hpp"
#include "sluice/io/read.hpp"
#include "sluice/matrices/generate.hpp"
#include "sluice/runtime.hpp"
#include "symbolic/levels.hpp"
#include "symbolic/step_clock.hpp"

namespace {

using namespace sluice;

struct Request {
  Options options;
  bool gpu = false;
  bool beside_metis = false;
  int repeats = 1;
  std::vector<std::string> problems;
};

Request parse(const std::vector<std::string>& words) {
  const std::map<std::string, Ordering> orderings = {{"automatic", Ordering::automatic},
                                                     {"dissection", Ordering::dissection},
                                                     {"metis", Ordering::metis},
                                                     {"amd", Ordering::amd},
                                                     {"natural", Ordering::natural}};
  Request request;
  for (std::size_t k = 0; k < words.size(); ++k) {
    if (words[k] == "--threads") {
      request.options.threads = std::stoi(words.at(++k));
    } else if (words[k] == "--ordering") {
      request.options.ordering = orderings.at(words.at(++k));
    } else if (words[k] == "--factorizations") {
      request.options.expected_factorizations = std::stoi(words.at(++k));
    } else if (words[k] == "--repeat") {
      request.repeats = std::stoi(words.at(++k));
    } else if (words[k] == "--gpu") {
      request.gpu = true;
      request.options.placement = Placement::gpu;
    } else if (words[k] == "--metis") {
      request.beside_metis = true;
    } else {
      request.problems.push_back(words[k]);
    }
  }
  return request;
}

struct Outcome {
  std::string ordering;
  Workload work;
  Index fronts = 0;
  Index levels = 0;
  std::vector<TimedStep> steps;
  double seconds = 0;
};

template <class T>
Outcome analyze_once(runtime::Runtime& rt, const io::Csr& csr, const Options& options, bool gpu) {
  const Machine machine{rt.workers(), gpu, gpu};
  const runtime::Scope scope(rt);
  const runtime::ArrayRecycling recycling(rt);
  Outcome outcome;
  StepClock clock(outcome.steps);
  const Import import(rt, Pattern::csr(csr.rows, csr.starts, csr.col), 1);
  clock.charge("import");
  const SparseView<T> matrix{import.pattern(), csr.view<T>()};
  const bool symmetric = SymmetryTest(rt, matrix.pattern).find_misfit(matrix.values, Symmetry::symmetric) == none;
  clock.charge("symmetry");
  const Matching matching = match_and_scale(rt, matrix, false, 1);
  clock.charge("matching");
  Elimination elimination =
      plan_elimination(rt, matrix, matching, options, machine, symmetric ? Symmetry::symmetric : Symmetry::general);
  outcome.work = elimination.work;
  const Analysis analysis =
      build_fronts(rt, matrix.pattern, matching.scaling, std::move(elimination), options, machine);
  outcome.ordering = analysis.ordering;
  outcome.fronts = count(analysis.tree.fronts);
  outcome.levels = count_levels(analysis.tree.fronts);
  outcome.steps.insert(outcome.steps.end(), analysis.steps.begin(), analysis.steps.end());
  for (const TimedStep& step : outcome.steps) outcome.seconds += step.seconds;
  return outcome;
}

Outcome fastest(runtime::Runtime& rt, const io::Csr& csr, const Options& options, bool gpu, int repeats) {
  const auto once = csr.complex ? analyze_once<std::complex<double>> : analyze_once<double>;
  Outcome best = once(rt, csr, options, gpu);
  for (int k = 1; k < repeats; ++k) {
    if (Outcome next = once(rt, csr, options, gpu); next.seconds < best.seconds) best = std::move(next);
  }
  return best;
}

double geometric_mean(const std::vector<double>& values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return std::exp(logs / count(values));
}

void run(const Request& request) {
  runtime::Runtime rt({.workers = request.options.threads, .gpus = 0});
  Options with_metis = request.options;
  with_metis.ordering = Ordering::metis;
  std::vector<double> times, flops, ratios;
  for (const std::string& problem : request.problems) {
    const io::Csr csr =
        io::to_csr(matrices::is_model_problem(problem) ? matrices::generate(problem) : io::read_matrix(problem).matrix);
    const Outcome outcome = fastest(rt, csr, request.options, request.gpu, request.repeats);
    times.push_back(outcome.seconds);
    flops.push_back(outcome.work.flops);
    fmt::print("{:14.14} {:10} {:.2e} flops", std::filesystem::path(problem).stem().stem().string(), outcome.ordering,
               outcome.work.flops);
    if (request.beside_metis) {
      ratios.push_back(outcome.work.flops / fastest(rt, csr, with_metis, request.gpu, 1).work.flops);
      fmt::print(" ({:.2f} of METIS)", ratios.back());
    }
    fmt::print(" {:6} fronts {:4} levels {:7.1f} ms:", outcome.fronts, outcome.levels, 1e3 * outcome.seconds);
    for (const TimedStep& step : outcome.steps) fmt::print(" {} {:.1f}", step.name, 1e3 * step.seconds);
    fmt::print("\n");
  }
  fmt::print("geometric means: {:.2f} ms, {:.3e} flops", 1e3 * geometric_mean(times), geometric_mean(flops));
  if (!ratios.empty()) {
    fmt::print(", {:.3f} of METIS (worst {:.2f})", geometric_mean(ratios),
               *std::max_element(ratios.begin(), ratios.end()));
  }
  fmt::print("\n");
}

}  // namespace

int main(int argc, char** argv) try { run(parse({argv + 1, argv + argc})); } catch (const std::exception& error) {
  fmt::print(stderr, "bench_analysis: {}\n", error.what());
  return 2;
}
