// Predicts a refactorization on numbers of ranks that are not at hand, and prints a row of CSV for each.
#include <fmt/core.h>

#include <map>

#include "core/import.hpp"
#include "replay.hpp"
#include "sluice/matrices/generate.hpp"
#include "symbolic/analysis.hpp"

namespace {

using namespace sluice;

constexpr const char* usage =
    "usage: bench_predict FAMILY:SIDE [--gpu] [--threads N] [--factorizations K] [--latency SECONDS] "
    "[--bandwidth BYTES_A_SECOND] RANKS...";

template <class T>
AssemblyTree tree_of(const io::Csr& csr, const Options& options, Machine machine) {
  runtime::Runtime rt({.gpus = 0});
  const Import import(rt, Pattern::csr(csr.rows, csr.starts, csr.col), 1);
  const SparseView<T> matrix{import.pattern(), csr.view<T>()};
  return analyze(rt, matrix, match_and_scale(rt, matrix, false, 1), options, machine).tree;
}

void predict(const std::vector<std::string>& words) {
  bench::Network network;
  double threads = 1, factorizations = 1;
  const std::map<std::string, double*> numbers = {{"--threads", &threads},
                                                  {"--factorizations", &factorizations},
                                                  {"--latency", &network.latency},
                                                  {"--bandwidth", &network.bandwidth}};
  bool gpu = false;
  std::vector<int> sizes;
  for (std::size_t k = 1; k < words.size(); ++k) {
    if (const auto number = numbers.find(words[k]); number != numbers.end()) {
      *number->second = std::stod(words.at(++k));
    } else if (words[k] == "--gpu") {
      gpu = true;
    } else if (sizes.emplace_back(std::stoi(words[k])) < 1) {
      throw std::invalid_argument("there is at least one rank");
    }
  }
  Options options;
  options.placement = gpu ? Placement::gpu : Placement::cpu;
  options.expected_factorizations = static_cast<int>(factorizations);
  const Machine machine{static_cast<int>(threads), gpu, gpu};
  const io::Csr csr = io::to_csr(matrices::generate(words.at(0)));
  const AssemblyTree tree = (csr.complex ? tree_of<std::complex<double>> : tree_of<double>)(csr, options, machine);

  fmt::print(
      "ranks,ranks_used,refactor_s,values_s,subtrees_s,assembly_s,updates_s,panels_s,factor_flops,"
      "most_flop_share,factor_mib_sent,most_mib\n");
  for (const int ranks : sizes) {
    distributed::Cluster cluster{ranks, machine, csr.complex};
    cluster.ranks = distributed::ranks_worth_using(tree, cluster);
    const bench::Prediction p = bench::replay(tree, cluster, network);
    const bench::Seconds& s = p.seconds;
    fmt::print("{},{},{:.3g},{:.3g},{:.3g},{:.3g},{:.3g},{:.3g},{:.6g},{:.4g},{:.1f},{:.0f}\n", ranks, cluster.ranks,
               s.total(), s.values, s.subtrees, s.assembly, s.updates, s.panels, p.flops, p.most_flops / p.flops,
               p.bytes_sent / (1 << 20), p.most_bytes / (1 << 20));
  }
}

}  // namespace

int main(int argc, char** argv) try { predict({argv + 1, argv + argc}); } catch (const std::exception& error) {
  fmt::print(stderr, "{}\n{}\n", error.what(), usage);
  return 2;
}
