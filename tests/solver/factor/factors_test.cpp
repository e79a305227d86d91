// The factors themselves, and the triangular solves without refinement, for each schedule on each device.
#include <map>
#include <set>

#include "dense_factors.hpp"
#include "distributed/assignment.hpp"
#include "distributed/collectives.hpp"
#include "distributed/shared_front.hpp"
#include "emulator/hardware.hpp"
#include "solve/multifrontal.hpp"
#include "support/on_ranks.hpp"
#include "symbolic/analysis.hpp"

namespace sluice::trial {
namespace {

using emulator::Hardware;
using Schedule = Part::Schedule;

constexpr double threshold = 0.25;

/// Two dense blocks that a third one joins. The first is so wide that a GPU cuts it into many pieces, and
/// delays two columns.
Matrix wide_blocks(Random& random, Symmetry symmetry) {
  constexpr int first = 134, second = 90, joint = 70;
  Matrix a{first + second + joint + 3};
  for (int i = 0; i < a.order; ++i) {
    a.add(i, i, 100);
    const Vector row = random.vector(2 * i);
    for (int j = 0; j < i; ++j) {
      const bool in_fringe = i >= first + second + joint;
      if (j < first && (in_fringe || (i >= first && i < first + second))) continue;
      const double weight = i == first + second + j % 7 && (j == 3 || j == 40) ? 1e5 : 1;
      a.add(i, j, weight * row[j]);
      a.add(j, i, symmetry == Symmetry::general ? row[i + j] : weight * kernels::mirror_of(row[j], symmetry));
    }
  }
  return a;
}

/// A matrix with an arbitrary scaling, and a tree that plans its pivots on the diagonal however weak that is.
template <class T>
struct Problem {
  static constexpr Scalar scalar = is_complex<T> ? Scalar::complex32 : Scalar::real64;

  const bool delays;
  const Symmetry symmetry;
  const bool wide;
  Random random{3, scalar};
  const Matrix a = wide ? wide_blocks(random, symmetry)
                   : symmetry != Symmetry::general
                       ? random.matrix(delays ? SymmetricFamily::mixed_diagonal : SymmetricFamily::definite, 64,
                                       symmetry == Symmetry::hermitian)
                   : delays ? random.matrix(is_complex<T> ? Family::saddle_point : Family::grid, 64)
                            : cube(4);
  const Index n = a.order;
  SparseRows pattern{};
  std::vector<T> values{};
  Matching matching{};
  Vector scaled = Vector(square(n));  ///< Dense, by columns.
  AssemblyTree tree{};

  Problem(runtime::Runtime& rt, bool with_delays, Symmetry kind, bool wide_fronts = false)
      : delays(with_delays), symmetry(kind), wide(wide_fronts) {
    Scaling& scaling = matching.scaling;
    for (Index i = 0; i < n; ++i) {
      scaling.rows.push_back(static_cast<std::int16_t>(delays ? random.below(3) : 2));
      scaling.cols.push_back(static_cast<std::int16_t>(-random.below(5)));
    }
    if (symmetry != Symmetry::general) scaling.cols = scaling.rows;
    std::map<std::pair<int, int>, Number> entries;
    for (std::size_t e = 0; e < a.values.size(); ++e) entries[{a.rows[e], a.cols[e]}] += a.values[e];
    pattern.starts.assign(n + 1, 0);
    for (const auto& [place, value] : entries) {
      const auto [i, j] = place;
      pattern.cols.push_back(j);
      pattern.starts[i + 1] = count(pattern.cols);
      values.push_back(narrow(value));
      scaled[i + j * n] = kernels::scaled(value, scaling.rows[i] + scaling.cols[j]);
    }
    Options options;
    options.ordering = wide ? Ordering::natural : Ordering::amd;
    options.placement = Placement::cpu;
    const std::vector<T> ones(values.size(), T{1});
    tree = analyze<T>(rt, {pattern, ones}, matching, options, {}, symmetry).tree;
  }

  static T narrow(Number value) {
    if constexpr (is_complex<T>) {
      return T(value);
    } else {
      return value.real();
    }
  }
  double error() const { return n * epsilon_of(scalar); }
};

/// The ranks of a test, which all make each call. Without a communicator there is one.
struct Ranks {
  runtime::Communicator* comm = nullptr;

  void run(const std::function<void()>& body) const { comm != nullptr ? comm->run(body) : body(); }

  template <class U, class Combine = std::plus<>>
  std::vector<U> combined(std::vector<U> own, Combine combine = {}, std::optional<Grid> grid = {}) const {
    if (comm == nullptr || own.empty()) return own;
    return distributed::reduce_for_all(*comm, grid.value_or(Grid{0, 1, comm->size()}), std::move(own), combine);
  }
};

template <class T>
DenseFactors whole_factors(const Ranks& ranks, const FactorView<T>& view, Index n) {
  const AssemblyTree& tree = view.structure.tree;
  std::array orders{tree.row_order, tree.col_order};
  for (const Part& part : view.partition.parts) {
    const Front& front = tree.fronts[part.begin];
    for (Index k = 0; k < 2 && part.ranks() > 1; ++k) {  // one rank of the grid has each name, and the others `none`
      const auto first = orders[k].begin() + front.first_pivot;
      const auto larger = [](Index a, Index b) { return std::max(a, b); };
      std::ranges::copy(ranks.combined<Index>({first, first + front.pivots}, larger, part.tiling.grid), first);
    }
  }
  if (ranks.comm != nullptr) ranks.comm->wait();
  const DenseFactors own = read_factors(view, orders[0], orders[1], n);
  DenseFactors whole{n, ranks.combined(own.lower), ranks.combined(own.upper)};
  if (tree.is_symmetric()) whole.fold_in_lower(tree.symmetry);
  return whole;
}

/// Expects a solve to leave no more residual than rounding errors in the factors explain. `unknowns` are this rank's.
template <class T>
void expect_solve(const Ranks& ranks, Problem<T>& problem, Multifrontal<T>& method, const Array<Index>& unknowns,
                  const std::vector<double>& sizes, Index columns, bool transposed) {
  SCOPED_TRACE(testing::Message() << columns << (transposed ? " columns, transposed" : " columns"));
  runtime::Runtime& rt = method.fronts().view().devices.runtime();
  const Index n = problem.n;
  const Vector b = problem.random.vector(n * columns);
  std::vector<T> narrow(b.size());
  std::ranges::transform(b, narrow.begin(), Problem<T>::narrow);
  const Data<T> given = rt.adopt(std::move(narrow));
  const Data<T> found = rt.create<T>(b.size());
  if (ranks.comm == nullptr) {
    TaskGroup group(rt);
    method.solve(group, given, found, columns, transposed);
    group.wait();
  } else {
    method.solver().solve([&](Task task) { ranks.comm->submit(std::move(task)); }, given, found, columns, transposed);
    ranks.comm->wait();
  }
  const Scaling& scaling = problem.matching.scaling;
  Vector x(b.size());
  for (Index c = 0; c < columns && !unknowns.empty(); ++c) {
    const runtime::Acquired<T> own = runtime::acquire(found);
    for (const Index j : unknowns)
      x[j + c * n] = kernels::scaled(Number(own[j + c * n]), -(transposed ? scaling.rows : scaling.cols)[j]);
  }
  x = ranks.combined(x);
  Index wrong = 0;
  for (Index k = 0; k < n * columns; ++k) {
    const Index i = k % n;
    Number residual = kernels::scaled(b[k], (transposed ? scaling.cols : scaling.rows)[i]);
    double size = 0;
    for (Index j = 0; j < n; ++j) {
      const Index e = transposed ? j + i * n : i + j * n;
      residual -= problem.scaled[e] * x[k - i + j];
      size += sizes[e] * std::abs(x[k - i + j]);
    }
    wrong += std::abs(residual) <= 3 * problem.error() * size ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0) << "rows have too large a residual";
}

/// Factors twice, the second time from the pivots of the first, and checks all that can be seen of the factors.
template <class T>
void expect_factors(const Ranks& ranks, Problem<T>& problem, Multifrontal<T>& method, Array<Index> unknowns,
                    bool on_gpu) {
  std::erase(unknowns, none);
  const Data<T> values = method.fronts().view().devices.runtime().adopt(std::vector(problem.values));
  const std::function<bool(const Progress&)> no_progress;
  for (const bool again : {false, true}) {
    ranks.run([&] {
      SCOPED_TRACE(again ? "refactored" : "factored");
      const FactorCounts counts = method.factor(values, {threshold, again, 0, no_progress});
      EXPECT_EQ(ranks.combined<Offset>({counts.delayed_pivots})[0] > 0, problem.delays);
      EXPECT_EQ(counts.gpu_flops, on_gpu ? counts.flops : 0);
      if (again || !problem.delays) {
        EXPECT_TRUE(method.fronts().followed_tree());
      }
      // Complex pivots are compared by |re| + |im|.
      const std::vector<double> sizes =
          expect_product(whole_factors(ranks, method.fronts().view(), problem.n), problem.scaled, problem.error(),
                         (is_complex<T> ? 1.5 : 1.001) / threshold);
      expect_solve(ranks, problem, method, unknowns, sizes, again ? 9 : 1, false);
      expect_solve(ranks, problem, method, unknowns, sizes, again ? 1 : 2, true);
      for (const bool transposed : {false, true}) {
        if (problem.wide && !again) expect_solve(ranks, problem, method, unknowns, sizes, 9, transposed);
      }
    });
  }
}

class TheFactors : public emulator::HardwareTest {
 protected:
  static bool on_gpu() { return GetParam() != Hardware::cpu; }
  static Schedule small() { return on_gpu() ? Schedule::forest : Schedule::subtree; }

  static Target target_for(runtime::Runtime& rt, Index forced_order) {
    return {.threads = rt.workers(),
            .gpus = on_gpu() ? rt.gpus() : 0,
            .gpu_entries = 1 << 24,
            .block_size = forced_order == none ? none : 5,
            .forced_order = forced_order};
  }

  template <class T>
  static void on_one_rank(bool delays, Symmetry symmetry, Index forced_order, const std::set<Schedule>& expected,
                          bool wide = false) {
    SCOPED_TRACE(testing::Message() << (is_complex<T> ? "complex" : "real") << (delays ? ", with delays" : "")
                                    << ", symmetry " << static_cast<int>(symmetry));
    const auto rt = emulator::make_runtime(GetParam(), {.workers = 2, .gpus = is_complex<T> ? 2 : 1});
    Devices<T> devices(*rt, emulator::kernel_factory<T>(GetParam()));
    Problem<T> problem(*rt, delays, symmetry, wide);
    Multifrontal<T> method(devices, problem.tree, problem.matching.scaling, target_for(*rt, forced_order));
    std::set<Schedule> used;
    for (const Part& part : method.fronts().view().partition.parts) used.insert(part.schedule);
    EXPECT_EQ(used, expected);
    const auto is_wide = [](const Front& f) { return f.border > 64 && f.pivots > 128; };
    EXPECT_EQ(std::ranges::any_of(problem.tree.fronts, is_wide), wide);
    expect_factors({}, problem, method, problem.tree.col_order, on_gpu());
    for (const auto& of_part : method.fronts().view().factors) {
      const auto* front = std::get_if<LargeFront<T>>(&of_part);
      if (front == nullptr || !on_gpu() || count(front->tiles) < rt->gpus()) continue;
      std::set<int> gpus;
      for (const Tile<T>& tile : front->tiles) gpus.insert(tile.gpu);
      EXPECT_EQ(count(gpus), rt->gpus()) << "the GPUs of one process share a large front";
    }

    const Oracle oracle(problem.a, Vector(problem.n));
    const Determinant<T> determinant = method.determinant();
    EXPECT_LE(std::abs(Number(determinant.phase) - oracle.phase), 1e-3);
    EXPECT_NEAR(determinant.log_magnitude, oracle.log_magnitude, 1e-3);
  }

  static void on_one_rank(Index forced_order, const std::set<Schedule>& expected) {
    for (const Symmetry symmetry : {Symmetry::general, Symmetry::hermitian}) {
      on_one_rank<double>(false, symmetry, forced_order, expected);
      on_one_rank<double>(true, symmetry, forced_order, expected);
      on_one_rank<std::complex<float>>(true, symmetry, forced_order, expected);
    }
    on_one_rank<std::complex<float>>(true, Symmetry::symmetric, forced_order, expected);
  }

  /// Every rank makes the same plan, and keeps the matrix's own numbers for rows, columns and values.
  template <class T>
  static void on_grid(runtime::Communicator& comm, int grid_rows, bool delays, Symmetry symmetry = Symmetry::general) {
    SCOPED_TRACE(testing::Message() << grid_rows << " rows of ranks" << (delays ? ", with delays" : ""));
    runtime::Runtime& rt = comm.runtime();
    Devices<T> devices(rt, emulator::kernel_factory<T>(GetParam()));
    Problem<T> problem(rt, delays, symmetry);
    const distributed::Mapping mapping = distributed::map_tree(
        problem.tree, {.ranks = comm.size(), .block_size = 5, .grid_rows = grid_rows, .forced_order = 0});
    const distributed::Assignment own = distributed::Assigner(problem.tree, mapping, comm.size()).of(comm.rank());
    EXPECT_FALSE(own.shared.empty());
    Target target = target_for(rt, 12);
    target.rank = comm.rank();
    target.stand_ins = count(own.stand_ins);
    append(target.shared, own.shared);
    const distributed::Rank<T> rank{comm, devices, on_gpu() ? 0 : none};
    Multifrontal<T> method(devices, own.tree, problem.matching.scaling, target,
                           std::bind_front(distributed::factor_shared<T>, rank),
                           std::bind_front(distributed::solve_shared<T>, rank));
    expect_factors({&comm}, problem, method, own.tree.col_order, on_gpu());
  }
};

TEST_P(TheFactors, OfSmallFronts) { on_one_rank(none, {small()}); }

TEST_P(TheFactors, OfWideFrontsInABatch) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU has batches";
  on_one_rank<double>(true, Symmetry::general, none, {small()}, true);
  on_one_rank<std::complex<float>>(true, Symmetry::hermitian, none, {small()}, true);
  on_one_rank<double>(true, Symmetry::general, 0, {Schedule::large}, true);
}

TEST_P(TheFactors, OfAForestInBatches) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU has batches";
  on_one_rank(1000, {small()});
}

TEST_P(TheFactors, OfLargeFronts) { on_one_rank(0, {Schedule::large}); }

TEST_P(TheFactors, OfLargeFrontsAboveSmallOnes) { on_one_rank(10, {small(), Schedule::large}); }

TEST_P(TheFactors, OfSharedFronts) {
  const auto gpus = std::make_shared<support::SimulatedGpus>();  // one for all: the emulator runs one kernel at a time
  const auto on_each_rank = [&](const support::Connect& connect) {
    const auto transport = connect();
    const auto rt = emulator::make_runtime(
        GetParam(), {.workers = 1, .backend = GetParam() == Hardware::simulated ? gpus : nullptr});
    runtime::Communicator comm(*rt, *transport);
    on_grid<double>(comm, 2, false);
    on_grid<double>(comm, 1, true);
    on_grid<double>(comm, 2, true);
    on_grid<std::complex<float>>(comm, 4, true);
    on_grid<double>(comm, 1, true, Symmetry::hermitian);
    on_grid<double>(comm, 2, false, Symmetry::hermitian);
    on_grid<double>(comm, 4, true, Symmetry::hermitian);
    on_grid<std::complex<float>>(comm, 2, true, Symmetry::hermitian);
  };
  support::on_ranks({4}, on_each_rank);
}

INSTANTIATE_TEST_SUITE_P(On, TheFactors, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
