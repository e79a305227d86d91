// The solver on a team, with blocks and chunks so small that tiny fronts are shared and their messages cut.
#include "distributed/team.hpp"

#include <gmock/gmock.h>

#include "solver/api/jobs.hpp"
#include "support/on_ranks.hpp"

namespace sluice::trial {
namespace {

using distributed::Team;
using testing::HasSubstr;

class OnTeam : public emulator::HardwareTest {
 protected:
  /// `work` runs on the leader, with each shape of the grid in turn. `adjust` changes a rank's configuration.
  void lead(std::initializer_list<int> sizes, const std::function<void(Team&)>& work,
            const std::function<void(runtime::Config&, int rank)>& adjust = {}) const {
    const Hardware hardware = GetParam();
    // Threads share one, since the emulator runs one kernel at a time.
    const auto gpus = std::make_shared<support::SimulatedGpus>(support::SimulatedGpus::Options{.count = 5});
    const auto on_each_rank = [&](const support::Connect& connect) {
      const auto transport = connect();
      runtime::Config config{.workers = transport->rank() == 1 ? 2 : 1, .gpus = hardware == Hardware::cpu ? 0 : 1};
      if (hardware == Hardware::simulated) config.backend = gpus;
      if (adjust) adjust(config, transport->rank());
      for (int rows = 1; rows <= transport->size(); ++rows) {
        if (transport->size() % rows != 0) continue;
        SCOPED_TRACE(testing::Message() << rows << " rows of ranks");
        Team team(*transport, config, {.grid_rows = rows, .chunk_bytes = 1000});
#define SLUICE_USE_KERNELS(T) team.use_kernels<T>(emulator::kernel_factory<T>(hardware));
        SLUICE_FOR_EACH_SCALAR(SLUICE_USE_KERNELS)
        team.lead([&] { work(team); });
      }
    };
    support::on_ranks(sizes, on_each_rank, hardware == Hardware::simulated);
  }

  std::unique_ptr<AnySolver> solver_on(Team& team, Options options, Scalar scalar = Scalar::real64) const {
    return make_solver(GetParam(), team.runtime(), scalar, std::move(options), &team);
  }

  static Options in_blocks_of(int size) {
    Options options;
    options.block_size = size;
    return options;
  }

  /// The emulator is slow.
  static bool emulated() { return GetParam() == Hardware::simulated; }
};

TEST_P(OnTeam, ForcedDelaysAgreeWithDenseLu) {
  lead({1, 2, 3, 4, 5}, [&](Team& team) {
    std::int64_t delayed = 0;
    const unsigned first_seed = 100 * team.comm().size() + 20 * team.settings().grid_rows;
    for (unsigned seed = first_seed; seed < first_seed + (emulated() ? 1 : 5) && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      const auto scalar = static_cast<Scalar>(seed % 4);
      const Family family = std::array{Family::zero_diagonal, Family::grid, Family::saddle_point, Family::reducible,
                                       Family::weak_diagonal}[seed % 5];
      Random random(seed, scalar);
      Options options = in_blocks_of(std::array{3, 7, 16}[random.below(3)]);
      options.pivot_threshold = 0.25;
      options.ordering = seed % 3 == 0 ? Ordering::amd : Ordering::dissection;
      const Matrix a = random.matrix(family, 20 + random.below(emulated() ? 30 : 10 * *options.block_size));
      const Vector b = random.vector(a.order);
      const Oracle oracle(a, b);
      const double tolerance = 100 * oracle.condition * epsilon_of(scalar);

      const auto solver = solver_on(team, options, scalar);
      // The upper rungs of the ladder would hide wrong factors.
      const auto extra_work = [&] {
        const Accuracy& accuracy = solver->accuracy();
        return accuracy.refinement_steps > 2 || accuracy.gmres_steps > 0 || accuracy.refactorizations > 0;
      };
      solver->analyze(a.tamed());
      for (int round = 0; round < 2; ++round) {
        solver->refactor(a);
        EXPECT_LE(relative_distance(solver->solve(b), oracle.x), tolerance);
        EXPECT_FALSE(extra_work());
        const Operation operation = round == 0 ? Operation::adjoint : Operation::plain;
        const Vector several = rounded(a.times(random.vector(3 * a.order), operation), scalar);
        EXPECT_LE(backward_error(a, several, solver->solve(several, operation), operation), 45 * epsilon_of(scalar));
        EXPECT_FALSE(extra_work());
        const Determinant<Number> determinant = solver->determinant();
        EXPECT_LE(std::abs(determinant.phase - oracle.phase), std::min(tolerance, 0.1));
        EXPECT_NEAR(determinant.log_magnitude, oracle.log_magnitude, a.order * tolerance);
      }
      EXPECT_FALSE(solver->statistics().matched) << "the first plan was given up";
      delayed += solver->statistics().delayed_pivots;
    }
    EXPECT_TRUE(emulated() || delayed > 0);
  });
}

TEST_P(OnTeam, SymmetricSystemsAgreeWithDenseAlgebra) {
  lead({2, 3, 4, 6}, [&](Team& team) {
    const unsigned first_seed = 100 * team.comm().size() + 20 * team.settings().grid_rows;
    for (unsigned seed = first_seed; seed < first_seed + (emulated()         ? 1
                                                          : SLUICE_SANITIZED ? 3
                                                                             : 8) &&
                                     !HasFailure();
         ++seed) {
      SCOPED_TRACE(seed);
      const auto scalar = static_cast<Scalar>((seed + team.comm().size()) % 4);
      Random random(seed, scalar);
      const bool hermitian = scalar != Scalar::complex32;
      Options options = in_blocks_of(std::array{3, 7, 16}[random.below(3)]);
      options.form = Form::ldl;
      options.pivot_threshold = 0.25;
      const auto family = static_cast<SymmetricFamily>(1 + seed % 3);
      const Matrix a = random.matrix(family, 20 + random.below(emulated() ? 30 : 10 * *options.block_size), hermitian);
      const auto solver = solver_on(team, options, scalar);
      solver->analyze(hermitian && seed % 2 == 0 ? a.tamed(true) : a);
      expect_symmetric_answers(*solver, a, hermitian, scalar);
    }
  });
}

TEST_P(OnTeam, CholeskyNamesTheColumnWhereverItLies) {
  lead({3}, [&](Team& team) {
    Options options = in_blocks_of(3);
    options.form = Form::cholesky;
    options.ordering = Ordering::natural;
    for (const int column : {1, 7, 19}) {
      Matrix a = Random(1, Scalar::real64).matrix(SymmetricFamily::definite, 20, true);
      a.add(column, column - 1, 100);
      a.add(column - 1, column, 100);
      const auto solver = solver_on(team, options);
      solver->analyze(a);
      EXPECT_THAT(refusal(Failure::indefinite, [&] { solver->factor(a); }),
                  testing::EndsWith("column " + std::to_string(column)));
    }
  });
}

TEST_P(OnTeam, AllRanksShareTheWorkAndRepeatTheirBits) {
  const Matrix a = cube(emulated() ? 6 : 12);
  const Vector b = Random(1, Scalar::real64).vector(a.order);
  lead({2, 4}, [&](Team& team) {
    const auto solver = solver_on(team, in_blocks_of(8));
    solver->analyze(a);
    solver->factor(a);
    const Vector x = solver->solve(b);
    EXPECT_LE(backward_error(a, b, x), 1e-14);
    solver->refactor(a);
    EXPECT_EQ(solver->solve(b), x);

    const Statistics& statistics = solver->statistics();
    EXPECT_EQ(statistics.factor_entries, statistics.forecast.factor_entries);
    EXPECT_NEAR(statistics.factor_flops, statistics.forecast.factor_flops, 1e-9 * statistics.factor_flops);
    EXPECT_EQ(statistics.gpu_flop_share, GetParam() == Hardware::cpu ? 0 : 1);
    for (const RankFigures& rank : team.census()) {
      EXPECT_LE(rank.factor_flops, (emulated() ? 1.8 : 1.35) * statistics.factor_flops / team.comm().size());
      EXPECT_EQ(rank.factor_bytes_sent > 0, team.comm().size() > 1);
    }
  });
}

TEST_P(OnTeam, TheGpusShareOfTheFlopsLeavesOutARankWithoutOne) {
  if (GetParam() == Hardware::cpu) GTEST_SKIP() << "it needs a GPU";
  const Matrix a = cube(4);
  const auto work = [&](Team& team) {
    const auto solver = solver_on(team, in_blocks_of(8));
    solver->analyze(a);
    solver->factor(a);
    const double on_cpu = team.comm().size() > 1 ? team.census()[1].factor_flops : 0;
    EXPECT_EQ(on_cpu > 0, team.comm().size() > 1);
    EXPECT_NEAR(solver->statistics().gpu_flop_share, 1 - on_cpu / solver->statistics().factor_flops, 1e-12);
  };
  lead({2}, work, [](runtime::Config& config, int rank) { config.gpus = rank == 1 ? 0 : 1; });
}

TEST_P(OnTeam, SinglePrecisionFactorsAreRefinedToDoubleAccuracy) {
  const Matrix a = cube(emulated() ? 4 : 8);
  lead({3}, [&](Team& team) {
    Options options = in_blocks_of(8);
    options.precision = Precision::mixed;
    const auto solver = solver_on(team, options);
    solver->analyze(a);
    solver->factor(a);
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
    EXPECT_TRUE(solver->statistics().mixed_precision);
    for (const RankFigures& rank : team.census()) EXPECT_EQ(rank.factor_flops > 0, team.comm().size() > 1);
  });
}

TEST_P(OnTeam, TheRanksRefineAndReportTheTrueError) {
  Random random(5, Scalar::real64);
  const Matrix a = random.matrix(Family::weak_diagonal, emulated() ? 40 : 80);
  Vector b = random.vector(3 * a.order);
  std::fill_n(b.begin() + a.order, a.order, 0);  // This column is done at once, and the others go on.
  lead({2, 5}, [&](Team& team) {
    Options options = in_blocks_of(8);
    options.pivot_threshold = 1e-3;
    const auto solver = solver_on(team, options);
    solver->analyze(a.tamed());
    solver->factor(a);
    const double error = backward_error(a, b, solver->solve(b));
    const Accuracy& accuracy = solver->accuracy();
    EXPECT_LE(error, 1e-14);
    EXPECT_NEAR(accuracy.componentwise_error, error, 3e-16);
    EXPECT_GT(accuracy.refinement_steps, 0);
    EXPECT_EQ(accuracy.gmres_steps + accuracy.refactorizations, 0);

    Vector spoilt(b.begin(), b.begin() + a.order);
    spoilt[7] = NAN;
    EXPECT_THAT(refusal(Failure::bad_input, [&] { solver->solve(spoilt); }), HasSubstr("not finite in row 7"));
  });
}

TEST_P(OnTeam, APlanThatNoLongerSuitsTheValuesIsMadeAgainAtOnce) {
  if (emulated()) GTEST_SKIP() << "the emulator is too slow for so many flops";
  const Matrix half = cube(14);
  Matrix planned = half;
  planned.order *= 2;
  for (std::size_t k = 0; k < half.values.size(); ++k) {
    planned.add(half.order + half.rows[k], half.order + half.cols[k], half.values[k]);
  }
  lead({2}, [&](Team& team) {
    if (team.settings().grid_rows > 1) return;  // One shape of the grid is enough, and each takes long.
    for (const int first : {0, half.order}) {   // One of the two cubes lies on other ranks than the leader.
      const Matrix a = Random(7, Scalar::real64).with_wild_rows(planned, first, first + half.order);
      const auto solver = solver_on(team, in_blocks_of(64));
      solver->analyze(planned);
      const double forecast = solver->statistics().forecast.factor_flops;
      solver->factor(planned);
      solver->refactor(a);
      EXPECT_LT(solver->statistics().factor_flops, 2 * forecast);
      EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
    }
  });
}

TEST_P(OnTeam, ThereMayBeMoreRanksThanRows) {
  lead({5}, [&](Team& team) {
    for (const Matrix& a : {dense({{2}}), dense({{0, 1}, {3, 1}}), dense({{0, 0, 1}, {0, 3, 1}, {4, 1, 1}})}) {
      const auto solver = solver_on(team, in_blocks_of(1));
      solver->analyze(a.tamed());
      solver->factor(a);
      EXPECT_LE(error_of_a_solve(*solver, a), 1e-15);
    }
  });
}

TEST_P(OnTeam, ASingularBlockIsNamedWhereverItLies) {
  const Matrix a = cube(emulated() ? 3 : 5);
  lead({3}, [&](Team& team) {
    const auto solver = solver_on(team, in_blocks_of(4));
    for (int col = 0; col < a.order; col += 9) {
      Matrix singular = a;  // Two equal rows get past the matching.
      for (int j = 0; j < 2; ++j) {
        for (int i = 0; i < 2; ++i) singular.add(col + i, col + j, 0);
      }
      for (std::size_t e = 0; e < singular.values.size(); ++e) {
        const bool in_rows = singular.rows[e] == col || singular.rows[e] == col + 1;
        const bool in_cols = singular.cols[e] == col || singular.cols[e] == col + 1;
        if (in_rows || in_cols) singular.values[e] = e >= a.values.size() ? 1 : 0;
      }
      solver->analyze(singular);
      EXPECT_THAT(refusal(Failure::singular, [&] { solver->factor(singular); }),
                  testing::AnyOf(testing::EndsWith("column " + std::to_string(col)),
                                 testing::EndsWith("column " + std::to_string(col + 1))));
    }
    solver->analyze(a);
    solver->factor(a);
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  });
}

TEST_P(OnTeam, ACancelledFactorizationCanBeRepeated) {
  const Matrix a = cube(emulated() ? 4 : 7);
  lead({3}, [&](Team& team) {
    int calls_left = 0;
    Options options = in_blocks_of(4);
    options.progress = [&](const Progress&) { return calls_left-- != 0; };
    const auto solver = solver_on(team, options);
    solver->analyze(a);
    for (int calls = 0; calls < (team.comm().size() > 1 ? 4 : 1); ++calls) {
      calls_left = calls;
      EXPECT_THAT(refusal(Failure::cancelled, [&] { solver->factor(a); }), HasSubstr("cancelled"));
    }
    solver->factor(a);
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  });
}

TEST_P(OnTeam, MemoryMayRunOutOnOneRankAtAnyPoint) {
  if (GetParam() != Hardware::cpu) GTEST_SKIP() << "the limit is on the host";
  const Matrix a = cube(9);
  std::atomic<int> refusals = 0, successes = 0, ranks = 0;
  for (std::size_t limit = 20'000; limit < 3'000'000; limit += limit / 2) {
    const auto work = [&](Team& team) {
      ranks = team.comm().size();
      const auto solver = solver_on(team, in_blocks_of(16));
      const std::string message = refusal(Failure::out_of_memory, [&] {
        solver->analyze(a);
        solver->factor(a);
        EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
      });
      ++(message == "no error" ? successes : refusals);
      EXPECT_THAT(message, testing::AnyOf("no error", testing::StartsWith("rank 1: ")));
    };
    lead({3}, work, [&](runtime::Config& config, int rank) {
      if (rank == 1) config.memory_limit = limit;
    });
  }
  EXPECT_TRUE(ranks < 2 || (refusals > 0 && successes > 0));
}

TEST_P(OnTeam, WholeJobsEndRight) {
  if (emulated()) GTEST_SKIP() << "the emulator is too slow for so many factorizations";
  lead({3}, [&](Team& team) {
    const auto scalar = team.settings().grid_rows == 1 ? Scalar::real64 : Scalar::complex32;
    const Jobs jobs{scalar, [&](Options options) {
                      options.block_size = 16;
                      return solver_on(team, std::move(options), scalar);
                    }};
    jobs.diffusion();
    jobs.cavity(6);
    jobs.modes();
    jobs.growth(100);
    jobs.queue(Ordering::dissection);
    jobs.beside_a_huge_unknown();
    jobs.bordered(400);
    jobs.without_a_solution();
  });
}

INSTANTIATE_TEST_SUITE_P(, OnTeam, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
