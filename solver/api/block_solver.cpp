#include "api/block_solver.hpp"

#include <fmt/core.h>

#include <cstring>

#include "api/settings.hpp"
#include "distributed/team.hpp"
#include "spread/spread_analysis.hpp"

namespace sluice {
namespace {

using distributed::leader;

/// Calls `visit` with each member that all ranks get.
template <class Visit>
void for_each_member(Statistics& s, Visit visit) {
  [&](auto&... members) { (visit(members), ...); }(
      s.order, s.entries, s.method, s.ordering, s.matched, s.mixed_precision, s.threads, s.gpus, s.forecast,
      s.factor_entries, s.factor_flops, s.gpu_flop_share, s.delayed_pivots, s.gpu_note, s.symmetric);
}

template <class Value>
void pack(const Value& value, std::string& bytes) {
  if constexpr (std::is_same_v<Value, std::string>) {
    bytes.append(value.c_str(), value.size() + 1);
  } else {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
}

template <class Value>
void unpack(Value& value, const char*& bytes) {
  if constexpr (std::is_same_v<Value, std::string>) {
    bytes += (value = bytes).size() + 1;
  } else {
    std::memcpy(&value, std::exchange(bytes, bytes + sizeof value), sizeof value);
  }
}

}  // namespace

template <class T>
BlockSolver<T>::BlockSolver(distributed::Team& team, const Options& options, KernelFactory<T> kernels)
    : team_(team), comm_(team.comm()), options_(options), arrays_(team.devices<T>(), options) {
  team_.together([&] {
    Options leaders = options;
    if (options.ordering == Ordering::ptscotch) {
      if (!comm_.can_separate()) throw Error(Failure::bad_input, "this sluice was built without PT-Scotch");
      leaders.ordering = Ordering::dissection;
    }
    leaders = validated(leaders);
    leaders.arrays_on_gpu = false;
    if (comm_.rank() == leader) solver_ = std::make_unique<ExtendedSolver<T>>(team.runtime(), leaders, kernels, &team);
  });
}

template <class T>
const distributed::RowBlocks& BlockSolver<T>::blocks() const {
  if (!blocks_) throw Error(Failure::bad_input, "no matrix has been analyzed: call analyze first");
  return *blocks_;
}

template <class T>
auto BlockSolver<T>::on_host(std::span<const T> array) const -> HostValues {
  HostValues own{{}, array};
  if (!arrays_.lie_on_gpu()) return own;
  own.copy = arrays_.with_values(array, [](std::span<const T> all) { return Array<T>(all.begin(), all.end()); });
  own.span = own.copy;
  return own;
}

template <class T>
auto BlockSolver<T>::imported(std::span<const T> values) const -> HostValues {
  blocks().check_values(values.size());
  HostValues own = on_host(values);
  if (blocks().keep_order()) return own;
  own.copy = blocks().import(own.span);
  own.span = own.copy;
  return own;
}

template <class T>
template <class Answer>
void BlockSolver<T>::share(Answer& answer) {
  std::string bytes;
  const auto for_each_shared = [&](auto visit) {
    visit(answer);
    for_each_member(statistics_, visit);
  };
  if (solver_) {
    statistics_ = solver_->statistics();
    for_each_shared([&](const auto& value) { pack(value, bytes); });
  }
  bytes = comm_.gather_all(bytes)[leader];
  const char* next = bytes.data();
  for_each_shared([&](auto& value) { unpack(value, next); });
}

template <class T>
template <class Work>
auto BlockSolver<T>::lead(Work work) {
  decltype(work()) answer{};
  try {
    team_.lead([&] { answer = work(); });
  } catch (const Error& error) {
    // These two reach all ranks alike, and the work may have replaced the factors on its way to them.
    if (error.failure() == Failure::inaccurate || error.failure() == Failure::singular) share(answer);
    throw;
  }
  share(answer);
  return answer;
}

template <class T>
void BlockSolver<T>::analyze(std::int64_t order, Indices starts, Indices cols, std::span<const T> values,
                             Pattern::Symmetry symmetry) {
  try {
    HostValues own;
    bool spreads = false;
    team_.together([&] {
      blocks_.emplace(comm_, distributed::GivenRows{order, starts, cols, symmetry, options_.index_base});
      own = imported(values);
      spreads = distributed::as_on_leader<int>(comm_, spreads_analysis()) != 0;
    });
    spreads ? analyze_on_ranks(own.span) : analyze_on_leader(own.span);
  } catch (...) {
    blocks_.reset();
    throw;
  }
}

template <class T>
bool BlockSolver<T>::spreads_analysis() const {
  if (comm_.size() == 1 || blocks().entries() == 0 || !comm_.can_separate()) return false;
  return options_.ordering == Ordering::ptscotch ||
         (options_.ordering == Ordering::automatic && spread::is_too_large(comm_.runtime(), blocks(), sizeof(T)));
}

template <class T>
void BlockSolver<T>::analyze_on_leader(std::span<const T> own) {
  SparseRows whole;
  Array<T> all;
  team_.together([&] {
    whole = blocks().gather_pattern();
    all = blocks().gather_values(own);
    blocks_->forget_columns();
  });
  lead([&] {
    solver_->analyze(Pattern::csr(whole.order(), whole.starts, whole.cols), all, [&] {
      whole = {};
      all = Array<T>();
    });
    return true;
  });
}

template <class T>
void BlockSolver<T>::analyze_on_ranks(std::span<const T> own) {
  spread::Choices choices = choices_for_spreading<T>(team_, options_);
  choices.form = lead([&] { return solver_->forget_matrix(), options_.form; });
  spread::Result result = spread::analyze(team_, blocks(), own, options_, choices);
  blocks_->forget_columns();
  distributed::Holding holding = blocks().holding(own.data());
  holding.plan = &result.own;
  team_.hold(holding);
  lead([&] { return solver_->adopt(std::move(result.outline)), true; });
}

template <class T>
template <class Work>
void BlockSolver<T>::with_whole_matrix(const char* need, Work work) {
  const bool was_spread = statistics_.ordering == "ptscotch";
  try {
    guarded(work);
  } catch (const Error& error) {
    if (!was_spread || error.failure() != Failure::out_of_memory) throw;
    throw Error(error.failure(), fmt::format("rank 0 needs the whole matrix, because {}: {}", need, error.what()));
  }
}

template <class T>
void BlockSolver<T>::factor(std::span<const T> values, bool reuse_pivots) {
  HostValues own;
  team_.together([&] { own = imported(values); });
  team_.hold(blocks().holding(own.span.data()));
  if (lead([&] { return solver_->factor_blocks(reuse_pivots); })) return;
  with_whole_matrix("its values are not finite, singular, or unfit for the planned pivots", [&] {
    Array<T> all;
    team_.together([&] { all = blocks().gather_values(own.span); });
    lead([&] { return solver_->factor(all, reuse_pivots), true; });
  });
}

template <class T>
template <class OnRanks, class InPlace>
void BlockSolver<T>::with_vectors(std::span<const T> b, std::span<T> x, OnRanks on_ranks, InPlace in_place) {
  Index columns = 0;
  HostValues given;
  team_.together([&] {
    columns = blocks().columns_of(b.size(), x.size());
    given = on_host(b);
  });
  const std::span<T> found = arrays_.lie_on_gpu() ? std::span(given.copy) : x;
  team_.hold(blocks().holding(given.span.data(), found.data()));
  std::exception_ptr inaccurate;
  if (columns == 0 || !on_ranks(columns)) {
    Array<T> all;
    team_.together([&] { all = blocks().gather_vectors(given.span, columns); });
    try {
      with_whole_matrix("the factors miss the tolerance", [&] { lead([&] { return in_place(all), true; }); });
    } catch (const Error& error) {
      if (error.failure() != Failure::inaccurate) throw;
      inaccurate = std::current_exception();
    }
    team_.together([&] { blocks().template scatter_vectors<T>(all, found, columns); });
    share(accuracy_);
  }
  if (arrays_.lie_on_gpu()) {
    team_.together([&] {
      if (!x.empty()) arrays_.fill(x, comm_.runtime().borrow(found), 0, none);
    });
  }
  if (inaccurate) std::rethrow_exception(inaccurate);
}

template <class T>
Accuracy BlockSolver<T>::solve(std::span<const T> b, std::span<T> x, Operation operation) {
  accuracy_ = {};
  const auto on_ranks = [&](Index columns) {
    const std::optional<Accuracy> reached = lead([&] { return solver_->solve_blocks(columns, operation); });
    accuracy_ = reached.value_or(Accuracy());
    return reached.has_value();
  };
  with_vectors(b, x, on_ranks, [&](std::span<T> all) {
    try {
      accuracy_ = solver_->solve(all, all, {operation});
    } catch (const Error& error) {
      if (error.failure() == Failure::inaccurate) accuracy_ = solver_->accuracy();
      throw;
    }
  });
  return accuracy_;
}

template <class T>
void BlockSolver<T>::apply(std::span<const T> b, std::span<T> x, Operation operation) {
  with_vectors(
      b, x, [&](Index columns) { return lead([&] { return solver_->apply_to_blocks(columns, operation); }); },
      [&](std::span<T> all) { solver_->apply(all, all, {operation}); });
}

template <class T>
void BlockSolver<T>::save(const std::string& path) {
  blocks();
  lead([&] { return stored::write_file(path, [&](const ByteSink& sink) { solver_->save(sink); }), true; });
}

template <class T>
std::vector<T> BlockSolver<T>::schur(Indices keep) {
  blocks();
  std::vector<T> matrix;
  lead([&] { return matrix = solver_->schur(keep), true; });
  return matrix;
}

template <class T>
double BlockSolver<T>::condition_estimate() {
  return blocks(), lead([&] { return solver_->condition_estimate(); });
}

template <class T>
Determinant<T> BlockSolver<T>::determinant() {
  return blocks(), lead([&] { return solver_->determinant(); });
}

template <class T>
Form BlockSolver<T>::form() {
  return blocks(), lead([&] { return solver_->form(); });
}

template <class T>
Inertia BlockSolver<T>::inertia() {
  return blocks(), lead([&] { return solver_->inertia(); });
}

#define SLUICE_INSTANTIATE(T) template class BlockSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
