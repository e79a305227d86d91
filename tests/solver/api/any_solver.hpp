// A solver of any scalar type on any hardware, behind one interface, so that a test is compiled once.
#pragma once

#include "emulator/hardware.hpp"
#include "systems.hpp"

namespace sluice::distributed {
class Team;
}

namespace sluice::trial {

using emulator::Hardware;

class AnySolver {
 public:
  virtual ~AnySolver() = default;

  virtual void analyze(const Matrix& a) = 0;
  virtual void factor(const Matrix& a) = 0;
  virtual void refactor(const Matrix& a) = 0;
  virtual Vector solve(const Vector& b, Operation operation = Operation::plain) = 0;
  virtual Determinant<Number> determinant() = 0;
  virtual Form form() = 0;
  virtual Inertia inertia() = 0;
  virtual double condition_estimate() = 0;
  virtual double solution_condition(const Vector& b, const Vector& x, Operation operation = Operation::plain) = 0;
  virtual double forward_error_bound(const Vector& b, const Vector& x) = 0;
  virtual const Accuracy& accuracy() const = 0;
  virtual const Statistics& statistics() const = 0;
};

/// On a GPU, every front is placed there.
std::unique_ptr<AnySolver> make_solver(Hardware hardware, std::shared_ptr<runtime::Runtime> runtime,
                                       Scalar scalar = Scalar::real64, Options options = {},
                                       distributed::Team* team = nullptr);

/// Solves for a random right-hand side, and returns the backward error that the judge finds.
double error_of_a_solve(AnySolver& solver, const Matrix& a, int columns = 1);

/// Factors a symmetric or Hermitian matrix twice, and checks the solves, the determinant and the inertia against dense
/// algebra. No solve may need more than plain refinement, which would hide wrong factors.
void expect_symmetric_answers(AnySolver& solver, const Matrix& a, bool hermitian, Scalar scalar);

/// The message of the error that `action` throws, if it is of this kind.
std::string refusal(Failure failure, const std::function<void()>& action);

/// The numbers as the scalar type holds them.
Vector rounded(const Vector& numbers, Scalar scalar);

}  // namespace sluice::trial
