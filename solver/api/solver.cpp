// The public class, which hides every other header from its users.
#include "api/guarded.hpp"
#include "api/settings.hpp"
#include "distributed/team.hpp"
#include "sluice/rank_pool.hpp"
#include "stored/files.hpp"
#include "uses/extended_solver.hpp"

namespace sluice {

template <class T>
class Solver<T>::Implementation : public ExtendedSolver<T> {
 public:
  using ExtendedSolver<T>::ExtendedSolver;
};

template <class T>
Solver<T>::Solver(Options options)
    : Solver(guarded([&] { return std::make_shared<runtime::Runtime>(runtime_config(validated(options))); }), options) {
}

template <class T>
Solver<T>::Solver(std::shared_ptr<runtime::Runtime> runtime, Options options) {
  if (!runtime) throw Error(Failure::bad_input, "the runtime is null");
  implementation_ = guarded([&] {
    return std::make_unique<Implementation>(std::move(runtime), std::move(options), kernels::make_cuda_kernels<T>);
  });
}

template <class T>
Solver<T>::Solver(RankPool& pool, Options options) {
  distributed::Team& team = *pool.team_;
  if (team.comm().rank() != distributed::leader) throw Error(Failure::bad_input, "only rank 0 of a pool has solvers");
  implementation_ = guarded([&] {
    return std::make_unique<Implementation>(team.runtime(), std::move(options), kernels::make_cuda_kernels<T>, &team);
  });
}

template <class T>
Solver<T>::Solver(Solver&&) noexcept = default;
template <class T>
Solver<T>& Solver<T>::operator=(Solver&&) noexcept = default;
template <class T>
Solver<T>::~Solver() = default;

template <class T>
void Solver<T>::analyze(const Pattern& pattern, std::span<const T> values) {
  implementation_->analyze(pattern, values);
}

template <class T>
void Solver<T>::factor(std::span<const T> values) {
  implementation_->factor(values, false);
}

template <class T>
void Solver<T>::analyze(const Pattern& pattern, std::span<const T> values, const std::function<void()>& release) {
  implementation_->analyze(pattern, values, release);
}

template <class T>
void Solver<T>::factor() {
  implementation_->factor();
}

template <class T>
void Solver<T>::refactor(std::span<const T> values) {
  implementation_->factor(values, true);
}

template <class T>
Accuracy Solver<T>::solve(std::span<const T> b, std::span<T> x, Operation operation) {
  return implementation_->solve(b, x, {operation});
}

template <class T>
bool Solver<T>::refactor(const Pattern& pattern, std::span<const T> values) {
  return implementation_->refactor(pattern, values);
}

template <class T>
Accuracy Solver<T>::solve(std::span<const T> b, std::span<T> x, const SolveOptions& options) {
  return implementation_->solve(b, x, options);
}

template <class T>
void Solver<T>::apply(std::span<const T> b, std::span<T> x, Operation operation) {
  implementation_->apply(b, x, {operation});
}

template <class T>
void Solver<T>::apply(std::span<const T> b, std::span<T> x, const SolveOptions& options) {
  implementation_->apply(b, x, options);
}

template <class T>
Accuracy Solver<T>::solve_rows(const SparseColumns<T>& b, Indices rows, std::span<T> x, const SolveOptions& options) {
  return implementation_->solve_rows(b, rows, x, options);
}

template <class T>
Triangles<T> Solver<T>::triangles() {
  return implementation_->triangles();
}

template <class T>
Triangles<T> Solver<T>::cholesky() {
  return implementation_->cholesky();
}

template <class T>
void Solver<T>::solve_half(std::span<const T> b, std::span<T> x, Operation operation) {
  implementation_->solve_half(b, x, operation);
}

template <class T>
CscMatrix<T> Solver<T>::selected_inverse() {
  return implementation_->selected_inverse();
}

template <class T>
std::int64_t Solver<T>::rank() {
  return implementation_->rank();
}

template <class T>
std::vector<T> Solver<T>::null_space(Operation operation) {
  return implementation_->null_space(operation);
}

template <class T>
void Solver<T>::save(const std::string& path) {
  guarded([&] { stored::write_file(path, [&](const ByteSink& sink) { implementation_->save(sink); }); });
}

template <class T>
void Solver<T>::save(const ByteSink& sink) {
  implementation_->save(sink);
}

template <class T>
void Solver<T>::load(const std::string& path) {
  guarded([&] { implementation_->load(stored::file_source(path)); });
}

template <class T>
void Solver<T>::load(std::span<const std::byte> bytes) {
  guarded([&] { implementation_->load(stored::memory_source(bytes)); });
}

template <class T>
bool Solver<T>::has_matrix(const Pattern& pattern, std::span<const T> values) {
  return implementation_->has_matrix(pattern, values);
}

template <class T>
const Accuracy& Solver<T>::accuracy() const {
  return implementation_->accuracy();
}

template <class T>
double Solver<T>::condition_estimate() {
  return implementation_->condition_estimate();
}

template <class T>
double Solver<T>::solution_condition(std::span<const T> b, std::span<const T> x, Operation operation) {
  return implementation_->solution_condition(b, x, operation);
}

template <class T>
double Solver<T>::forward_error_bound(std::span<const T> b, std::span<const T> x) {
  return implementation_->forward_error_bound(b, x);
}

template <class T>
Determinant<T> Solver<T>::determinant() {
  return implementation_->determinant();
}

template <class T>
Form Solver<T>::form() {
  return implementation_->form();
}

template <class T>
Inertia Solver<T>::inertia() {
  return implementation_->inertia();
}

template <class T>
Inertia Solver<T>::pivot_signs() {
  return implementation_->pivot_signs();
}

template <class T>
std::vector<float> Solver<T>::factor_density(int cells) {
  return implementation_->factor_density(cells);
}

template <class T>
const Statistics& Solver<T>::statistics() const {
  return implementation_->statistics();
}

#define SLUICE_INSTANTIATE(T) template class Solver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
