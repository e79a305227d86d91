#include "symbolic/analysis.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "ordering/reduced_graph.hpp"
#include "solver/core/sample.hpp"
#include "solver/ordering/dissection/graphs.hpp"
#include "symbolic/levels.hpp"
#include "symbolic/stakes.hpp"

namespace sluice {
namespace {

using testing::HasSubstr;

Options with_ordering(Ordering ordering) {
  Options options;
  options.ordering = ordering;
  return options;
}

Elimination planned(runtime::Runtime& rt, const sample::Matrix& matrix, const Options& options) {
  return plan_elimination(rt, matrix.view(), match_and_scale(rt, matrix.view(), false, 0), options, {2});
}

/// The pivot that each row of each front stands for, read from the maps, starting at the roots.
std::vector<std::vector<Index>> pivots_of_fronts(const AssemblyTree& tree) {
  std::vector<std::vector<Index>> pivots(tree.fronts.size());
  for (Index f = count(tree.fronts) - 1; f >= 0; --f) {
    pivots[f].resize(tree.fronts[f].pivots);
    std::iota(pivots[f].begin(), pivots[f].end(), tree.fronts[f].first_pivot);
    for (const Index place : tree.row_map(f)) pivots[f].push_back(pivots.at(tree.fronts[f].parent).at(place));
  }
  return pivots;
}

void expect_postorder(const AssemblyTree& tree, Index order) {
  std::vector<Index> waiting;
  Index pivots = 0;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const std::span<const Index> children = tree.children_of(f);
    for (auto child = children.rbegin(); child != children.rend(); ++child, waiting.pop_back()) {
      ASSERT_TRUE(!waiting.empty() && waiting.back() == *child && tree.fronts[*child].parent == f);
    }
    if (tree.fronts[f].parent != none) waiting.push_back(f);
    ASSERT_EQ(tree.fronts[f].parent == none, tree.fronts[f].border == 0);
    ASSERT_EQ(tree.fronts[f].first_pivot, pivots);
    pivots += tree.fronts[f].pivots;
  }
  EXPECT_TRUE(waiting.empty());
  EXPECT_EQ(pivots, order);
}

/// Every entry must arrive once, with its scaling, where the maps lead to its own row and column.
AssemblyTree checked_tree(runtime::Runtime& rt, const sample::Matrix& matrix, const Options& options, Machine machine) {
  const Matching matching = match_and_scale(rt, matrix.view(), false, 0);
  AssemblyTree tree = analyze(rt, matrix.view(), matching, options, machine).tree;
  expect_postorder(tree, matrix.order());
  const std::vector<std::vector<Index>> pivots = pivots_of_fronts(tree);
  std::vector<int> arrivals(matrix.values.size(), 0);
  Offset faults = 0;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    faults += std::adjacent_find(pivots[f].begin(), pivots[f].end(), std::greater_equal<>()) != pivots[f].end();
    for (const Entry& entry : tree.entries_of(f)) {
      const Index i = tree.row_order[pivots[f].at(entry.row)];
      const Index j = tree.col_order[pivots[f].at(entry.col)];
      faults += entry.source != matrix.pattern.find(i, j) || std::min(entry.row, entry.col) >= tree.fronts[f].pivots ||
                entry.exponent != matching.scaling.rows[i] + matching.scaling.cols[j];
      ++arrivals.at(entry.source);
    }
  }
  EXPECT_EQ(faults, 0);
  EXPECT_EQ(std::count(arrivals.begin(), arrivals.end(), 1), matrix.pattern.entries());
  return tree;
}

/// The entries of L and U, by eliminating one vertex after another.
Offset plain_fill(const sample::Matrix& matrix, const Elimination& plan) {
  std::vector<std::set<Index>> later(matrix.order());
  Offset entries = 0;
  for (Index k = 0; k < matrix.order(); ++k) {
    for (Index m = k + 1; m < matrix.order(); ++m) {
      if (matrix.pattern.find(plan.row_order[k], plan.col_order[m]) != none ||
          matrix.pattern.find(plan.row_order[m], plan.col_order[k]) != none) {
        later[k].insert(m);
      }
    }
    entries += 1 + 2 * count(later[k]);
    if (!later[k].empty()) later[*later[k].begin()].insert(std::next(later[k].begin()), later[k].end());
  }
  return entries;
}

/// The largest multiplier of dense LU without pivoting, in the tree's order.
double largest_multiplier(runtime::Runtime& rt, const sample::Matrix& matrix, const Options& options) {
  const Matching matching = match_and_scale(rt, matrix.view(), false, 0);
  const AssemblyTree tree = analyze(rt, matrix.view(), matching, options, {}).tree;
  std::vector<std::vector<double>> lu;
  for (const Index i : tree.row_order) {
    lu.emplace_back();
    for (const Index j : tree.col_order) lu.back().push_back(std::ldexp(matrix.at(i, j), matching.scaling.rows[i]));
  }
  double largest = 0;
  for (Index k = 0; k < matrix.order(); ++k) {
    if (lu[k][k] == 0) return HUGE_VAL;
    for (Index i = k + 1; i < matrix.order(); ++i) {
      const double multiplier = lu[i][k] / lu[k][k];
      largest = std::max(largest, std::abs(multiplier));
      for (Index j = k + 1; multiplier != 0 && j < matrix.order(); ++j) lu[i][j] -= multiplier * lu[k][j];
    }
  }
  return largest;
}

constexpr std::array orderings = {Ordering::automatic, Ordering::dissection, Ordering::metis, Ordering::amd,
                                  Ordering::natural};

TEST(Analysis, AgreesWithPlainEliminationOnRandomPatterns) {
  runtime::Runtime rt({.workers = 1});
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Index order = seed < 60 ? seed / 10 : seed % 90;
    const sample::Matrix matrix = sample::scattered(order, order * (seed % 7) / 2, seed % 2 == 0, seed);
    const Options options = with_ordering(orderings[seed % orderings.size()]);
    const Elimination plan = planned(rt, matrix, options);
    EXPECT_EQ(plan.work.entries, plain_fill(matrix, plan));
    checked_tree(rt, matrix, options, {});
  }
}

TEST(Analysis, AgreesWithPlainEliminationOnModelProblems) {
  runtime::Runtime rt({.workers = 1});
  for (const char* name : {"cd2d:20", "elas3d:5", "flow3d:4", "circuit:3"}) {
    const sample::Matrix matrix = sample::model(name);
    for (const Ordering ordering : orderings) {
      Options options = with_ordering(ordering);
      const Elimination plan = planned(rt, matrix, options);
      EXPECT_EQ(plan.work.entries, plain_fill(matrix, plan)) << name;
      options.placement = Placement::gpu;
      checked_tree(rt, matrix, options, {.gpu = true});
    }
  }
}

TEST(Analysis, DoesNotDependOnTheNumberOfWorkers) {
  runtime::Runtime one({.workers = 1});
  runtime::Runtime two({.workers = 2});
  runtime::Runtime eight({.workers = 8});
  for (const sample::Matrix& matrix :
       {sample::model("cd2d:170"), sample::model("elas3d:12"), sample::model("flow3d:16"), sample::model("circuit:35"),
        sample::scattered(40'000, 10'000, true, 1)}) {
    for (const Ordering ordering : {Ordering::amd, Ordering::dissection}) {
      const AssemblyTree serial = checked_tree(one, matrix, with_ordering(ordering), {4});
      for (runtime::Runtime* rt : {&two, &eight}) {
        const AssemblyTree parallel = checked_tree(*rt, matrix, with_ordering(ordering), {4});
        EXPECT_TRUE(serial.row_order == parallel.row_order && serial.col_order == parallel.col_order);
        EXPECT_TRUE(serial.row_maps == parallel.row_maps);
      }
    }
  }
}

TEST(Analysis, MinimumDegreePeelsALargeCircuitButNotAPath) {
  runtime::Runtime rt({.workers = 2});
  const sample::Matrix circuit = sample::model("circuit:42");
  const Elimination plan = planned(rt, circuit, {});
  EXPECT_EQ(plan.ordering, "minimum degree");
  EXPECT_LT(plan.work.entries, planned(rt, circuit, with_ordering(Ordering::amd)).work.entries * 11 / 10);
  checked_tree(rt, circuit, {}, {2});

  constexpr Index order = 60'000;
  io::Triplets path = sample::zero(order);
  for (Index i = 0; i < order; ++i) path.add(i, i, 2);
  for (Index i = 1; i < order; ++i) path.add(i, i - 1, -1);
  EXPECT_EQ(planned(rt, sample::Matrix(path), {}).work.entries, 3 * order - 2);
}

TEST(Analysis, HandlesATreeAMillionDeep) {
  runtime::Runtime rt({.workers = 3});
  constexpr Index order = 1'000'000;
  io::Triplets path = sample::zero(order);
  for (Index i = 0; i < order; ++i) path.add(i, i, 2);
  for (Index i = 1; i < order; ++i) path.add(i, i - 1, -1);
  const AssemblyTree tree = checked_tree(rt, sample::Matrix(path), with_ordering(Ordering::natural), {});
  for (Index f = 0; f + 1 < count(tree.fronts); ++f)
    ASSERT_TRUE(tree.fronts[f].border == 1 && tree.fronts[f].pivots < 30);
}

TEST(Analysis, AGpuGetsFewLevelsOfSmallFrontsFromABand) {
  runtime::Runtime rt({.workers = 2});
  constexpr Index order = 30'000;
  for (const Index width : {1, 3, 6}) {
    io::Triplets band = sample::zero(order);
    for (Index i = 0; i < order; ++i) {
      for (Index j = std::max(i - width, 0); j <= i; ++j) band.add(i, j, i == j ? 20 : -1);
    }
    const sample::Matrix matrix(band);
    EXPECT_LE(planned(rt, matrix, {}).work.entries, (2 * width + 1) * order) << "no fill on a CPU";
    for (const int threads : {1, 16}) {
      const AssemblyTree tree = checked_tree(rt, matrix, {.placement = Placement::gpu}, {threads, true, true});
      EXPECT_LE(count_levels(tree.fronts), 8) << width;
      std::vector<Index> to_root(tree.fronts.size());
      for (Index f = count(tree.fronts) - 1; f >= 0; --f)
        to_root[f] = tree.fronts[f].pivots + (tree.fronts[f].parent == none ? 0 : to_root[tree.fronts[f].parent]);
      EXPECT_LE(std::ranges::max(to_root), order / 50) << "pivots that wait for each other, at width " << width;
    }
  }
}

TEST(Levels, OnlyTheLongestPathsLoseFronts) {
  const FrontCosts costs = front_costs(false, {.gpu = true});
  // Below the root are a path of two small fronts, and a leaf whose pivots would hold the root up.
  Array<Front> fronts = {{2, 1, 1, 0, 0, 0}, {3, 1, 3, 0, 0, 0}, {60, 1, 3, 0, 0, 0}, {4, 0, none, 0, 0, 0}};
  EXPECT_THAT(remove_levels(fronts, front_costs(false, {})), testing::IsEmpty());
  EXPECT_THAT(remove_levels(fronts, costs), testing::ElementsAre(0, 0, 1, 2));
  EXPECT_EQ(fronts[0].pivots, 5);
  EXPECT_EQ(fronts[0].parent, 2);
  EXPECT_EQ(count_levels(fronts), 2);
}

TEST(CostModel, ALongPathTakesItsTimeOnAnyMachine) {
  const Workload bushy{1e6, 300'000, 100'000, false, 20};
  const Workload chain{1e6, 300'000, 100'000, false, 100'000};
  for (const Machine machine : {Machine{16}, Machine{16, true, true}})
    EXPECT_GT(predicted_factor_seconds(chain, machine), 5 * predicted_factor_seconds(bushy, machine));
  EXPECT_DOUBLE_EQ(predicted_factor_seconds(chain, {1}), predicted_factor_seconds(bushy, {1}));
}

TEST(Analysis, EliminatesTheCentreOfAStarLast) {
  runtime::Runtime rt({.workers = 3});
  constexpr Index order = 100'000;
  io::Triplets star = sample::zero(order);
  for (Index i = 0; i < order; ++i) star.add(i, i, 2);
  for (Index i = 1; i < order; ++i) star.add(0, i, -1);
  const sample::Matrix matrix(star);
  for (const Ordering ordering : {Ordering::automatic, Ordering::dissection}) {
    EXPECT_EQ(planned(rt, matrix, with_ordering(ordering)).work.entries, 3 * order - 2);
    EXPECT_EQ(checked_tree(rt, matrix, with_ordering(ordering), {}).col_order.back(), 0);
  }
}

// Each hub is too small to be dense, but minimum degree would scan its list for each of its neighbours.
TEST(Analysis, SetsManyLesserHubsAside) {
  runtime::Runtime rt({.workers = 2});
  constexpr Index hubs = 200, order = hubs * 300;
  io::Triplets net = sample::zero(order);
  for (Index i = 0; i < order; ++i) net.add(i, i, 4);
  for (Index i = hubs; i < order; ++i) {
    net.add(i, i % hubs, -1);
    if (i > hubs) net.add(i, i - 1, -1);
  }
  const sample::Matrix matrix(net);
  const SparseRows columns = transpose(rt, matrix.pattern).pattern;
  const Graph graph = symmetric_graph(rt, matrix.pattern, columns, {});
  EXPECT_EQ(ReducedGraph(rt, graph, {}).graph().vertices(), order - hubs);
}

TEST(Analysis, CountsPast32Bits) {
  runtime::Runtime rt({.workers = 2});
  constexpr Index order = 70'000;
  io::Triplets arrow = sample::zero(order);
  for (Index i = 0; i < order; ++i) arrow.add(i, 0, 1);
  for (Index i = 0; i < order; ++i) arrow.add(i, i, 2);
  EXPECT_EQ(planned(rt, sample::Matrix(arrow), with_ordering(Ordering::natural)).work.entries, Offset{order} * order);
}

TEST(Analysis, AStaggeredGridNeedsNoPivotingAndNoExchange) {
  runtime::Runtime rt({.workers = 1});
  const sample::Matrix matrix = sample::model("flow3d:6");
  for (const Ordering ordering : {Ordering::amd, Ordering::metis, Ordering::dissection}) {
    EXPECT_LT(largest_multiplier(rt, matrix, with_ordering(ordering)), 100);
    const Elimination plan = planned(rt, matrix, with_ordering(ordering));
    EXPECT_EQ(plan.row_order, plan.col_order);
  }
}

TEST(Analysis, AnOptimalControlProblemNeedsNoPivoting) {
  runtime::Runtime rt({.workers = 1});
  const io::Triplets state = matrices::generate("cd2d:14");
  for (const double hessian : {0.0, 1e-6, 3.0}) {
    io::Triplets kkt = sample::zero(2 * state.rows);
    for (Index i = 0; i < state.rows; ++i) kkt.add(i, i, hessian);
    for (Offset k = 0; k < state.entries(); ++k) {
      kkt.add(state.rows + state.row[k], state.col[k], state.values[k]);
      kkt.add(state.col[k], state.rows + state.row[k], state.values[k]);
    }
    EXPECT_LT(largest_multiplier(rt, sample::Matrix(kkt), {}), 100) << hessian;
  }
}

TEST(Analysis, FollowsAGivenPermutationAndRefusesABadOne) {
  runtime::Runtime rt({.workers = 1});
  const sample::Matrix matrix = sample::dense({{4, 1, 1}, {1, 4, 1}, {1, 1, 4}});
  Options options = with_ordering(Ordering::given);
  options.permutation = {2, 0, 1};
  EXPECT_THAT(checked_tree(rt, matrix, options, {}).col_order, testing::ElementsAre(2, 0, 1));
  const auto refusal = [&](std::vector<std::int64_t> permutation) {
    options.permutation = std::move(permutation);
    return sample::refusal(Failure::bad_input, [&] { planned(rt, matrix, options); });
  };
  EXPECT_THAT(refusal({0, 1}), HasSubstr("has 2 numbers"));
  EXPECT_THAT(refusal({0, 3, 1}), HasSubstr("no column of the matrix at place 1"));
  EXPECT_THAT(refusal({1, 0, 1}), HasSubstr("column 1 twice, at places 0 and 2"));
}

TEST(Stakes, OnlyManyFactorizationsOfAnIrregularGraphBuyAnotherDissection) {
  runtime::Runtime rt({.workers = 1});
  const Graph mesh = graphs::grid(20, 20, 20);
  graphs::Edges edges = graphs::grid_edges(20, 20, 20);
  for (Index v = 1; v < 100; ++v) edges.emplace_back(0, 80 * v);
  const Graph irregular = graphs::from_edges(8000, edges);
  const auto pays = [&](const Graph& graph, int factorizations) {
    Options options;
    options.expected_factorizations = factorizations;
    return Stakes(graph.vertices(), graph.starts.back(), false, options, {2})
        .another_dissection_pays(rt, graph, {5e8, 2'000'000, 8000});
  };
  EXPECT_FALSE(pays(irregular, 1));
  EXPECT_TRUE(pays(irregular, 1000));
  EXPECT_FALSE(pays(mesh, 1000));
}

TEST(Stakes, AGpusMemoryBuysADissectionThatItsSpeedWouldNot) {
  const Graph mesh = graphs::grid(20, 20, 20);
  const Options options{.placement = Placement::gpu};
  const Stakes stakes(mesh.vertices(), mesh.starts.back(), false, options, {.threads = 1, .gpu = true});
  const Workload work{1e11, 20'000'000, 8000};
  ASSERT_LT(stakes.seconds(work), 0.015);  // which is what the dissection is predicted to take
  EXPECT_TRUE(stakes.dissection_pays_after(work));
}

TEST(CostModel, TheGpuMustSaveMoreThanItsStart) {
  const Workload small{1e8, 1'000'000, 10'000};
  const Workload middling{2e10, 20'000'000, 50'000};
  const Machine cold{16, true, false};
  Options options;
  EXPECT_FALSE(gpu_pays(small, options, {16, true, true}));
  EXPECT_FALSE(gpu_pays(middling, options, cold));
  EXPECT_TRUE(gpu_pays(middling, options, {16, true, true}));
  options.expected_factorizations = 100;
  EXPECT_TRUE(gpu_pays(middling, options, cold));
  options.placement = Placement::cpu;
  EXPECT_FALSE(gpu_pays(middling, options, cold));
  options.placement = Placement::gpu;
  EXPECT_TRUE(gpu_pays(small, options, cold));
  EXPECT_FALSE(gpu_pays(middling, options, {16, false}));
}

}  // namespace
}  // namespace sluice
