// Tests in which each rank has a solver for its block of rows.
#pragma once

#include "api/block_solver.hpp"
#include "distributed/team.hpp"
#include "solver/api/any_solver.hpp"
#include "solver/distributed/row_block.hpp"
#include "support/on_ranks.hpp"

namespace sluice::trial {

/// Counts the bytes that a rank exchanges with others.
class CountingTransport final : public runtime::Transport {
 public:
  explicit CountingTransport(std::unique_ptr<runtime::Transport> links) : links_(std::move(links)) {}

  /// Those that `work` sends or those that it receives, whichever are more.
  std::size_t bytes_of(const std::function<void()>& work) {
    sent_ = received_ = 0;
    work();
    return std::max(sent_, received_);
  }

  int rank() const override { return links_->rank(); }
  int size() const override { return links_->size(); }
  bool allows_threads() const override { return links_->allows_threads(); }
  void send(std::span<const std::byte> bytes, int to, int tag, int& pending) override {
    if (to != rank()) sent_ += bytes.size();
    links_->send(bytes, to, tag, pending);
  }
  void receive(std::span<std::byte> bytes, int from, int tag, int& pending) override {
    if (from != rank()) received_ += bytes.size();
    links_->receive(bytes, from, tag, pending);
  }
  std::optional<int> try_receive(std::span<std::byte> bytes, int tag) override {
    return links_->try_receive(bytes, tag);
  }
  void barrier(int& pending) override { links_->barrier(pending); }
  bool progress() override { return links_->progress(); }
  std::vector<std::string> gather_all(const std::string& own) override {
    std::vector<std::string> all = links_->gather_all(own);
    sent_ += own.size();
    for (const std::string& bytes : all) received_ += bytes.size();
    return all;
  }
  bool can_separate() const override { return links_->can_separate(); }
  std::vector<runtime::RankGroup> separate(const runtime::GraphBlock& own) override { return links_->separate(own); }

 private:
  const std::unique_ptr<runtime::Transport> links_;
  std::size_t sent_ = 0;
  std::size_t received_ = 0;
};

/// A strip of three lines, so that its fronts are tiny beside its vectors. It is Hermitian without `wind`.
inline Matrix strip(int length, double diagonal, double wind = 0) {
  Matrix a{3 * length};
  for (int i = 0; i < a.order; ++i) {
    if (i >= 3) a.add(i, i - 3, Number(-1 - wind, 0.25));
    if (i % 3 > 0) a.add(i, i - 1, -1);
    a.add(i, i, diagonal < 0 && i % 2 == 0 ? -diagonal : diagonal);
    if (i % 3 < 2) a.add(i, i + 1, -1);
    if (i + 3 < a.order) a.add(i, i + 3, Number(-1 + wind, -0.25));
  }
  return a;
}

inline Matrix lower_triangle(const Matrix& a) {
  Matrix lower{.order = a.order, .symmetry = Pattern::Symmetry::hermitian};
  for (std::size_t e = 0; e < a.values.size(); ++e) {
    if (a.rows[e] >= a.cols[e]) lower.add(a.rows[e], a.cols[e], a.values[e]);
  }
  return lower;
}

class MembersTest : public emulator::HardwareTest {
 protected:
  /// One rank of a test, with its even share of the rows.
  struct Member {
    CountingTransport& transport;
    distributed::Team& team;

    RowBlock block_of(const Matrix& a) const {
      return {a, a.order * transport.rank() / transport.size(), a.order * (transport.rank() + 1) / transport.size()};
    }
    BlockSolver<Number> solver(Options options) const {
      options.block_size = 16;
      if (options.ordering == Ordering::automatic && !options.memory_limit) options.ordering = Ordering::dissection;
      if (GetParam() != Hardware::cpu) options.placement = Placement::gpu;
      return {team,
              options,
              {emulator::kernel_factory<Number>(GetParam()), emulator::kernel_factory<Single<Number>>(GetParam())}};
    }
    /// The vectors of which each rank has this part.
    Vector joined(const Vector& own, int columns = 1) const {
      const auto parts =
          team.comm().gather_all({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Number)});
      Vector whole;
      for (int j = 0; j < columns; ++j) {
        for (const std::string& part : parts) {
          const std::size_t size = part.size() / columns;
          whole.resize(whole.size() + size / sizeof(Number));
          std::ranges::copy(part.substr(j * size, size), reinterpret_cast<char*>(whole.data() + whole.size()) - size);
        }
      }
      return whole;
    }
  };

  static void on_members(std::initializer_list<int> sizes, const std::function<void(const Member&)>& body,
                         std::optional<std::size_t> memory_limit = {}) {
    const auto gpus = std::make_shared<support::SimulatedGpus>(support::SimulatedGpus::Options{.count = 5});
    support::on_ranks(sizes, [&](const support::Connect& connect) {
      CountingTransport transport(connect());
      runtime::Config config{.workers = 1, .gpus = GetParam() == Hardware::cpu ? 0 : 1};
      config.memory_limit = memory_limit;
      if (GetParam() == Hardware::simulated) config.backend = gpus;
      distributed::Team team(transport, config);
#define SLUICE_USE_KERNELS(T) team.use_kernels<T>(emulator::kernel_factory<T>(GetParam()));
      SLUICE_FOR_EACH_SCALAR(SLUICE_USE_KERNELS)
#undef SLUICE_USE_KERNELS
      body({transport, team});
    });
  }
};

}  // namespace sluice::trial
