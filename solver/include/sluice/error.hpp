#pragma once

#include <stdexcept>
#include <string>

namespace sluice {

/// Why a call failed.
enum class Failure {
  bad_input,      ///< An argument or an option is wrong, or the calls came in the wrong order.
  singular,       ///< The matrix has no inverse.
  inaccurate,     ///< The backward error stayed above the tolerance.
  out_of_memory,  ///< On the host or on a GPU, or a memory limit would be passed.
  device,         ///< A GPU or the MPI library failed.
  cancelled,      ///< `Options::progress` or `Options::interrupted` asked to stop.
  indefinite,     ///< `Form::cholesky` was asked for, and the matrix is not definite.
  write,          ///< A file could not be written.
};

/// The one exception that the solver throws. Its messages count rows and columns from `Options::index_base`.
class Error : public std::runtime_error {
 public:
  Error(Failure failure, const std::string& message) : std::runtime_error(message), failure_(failure) {}
  Failure failure() const noexcept { return failure_; }

 private:
  Failure failure_;
};

}  // namespace sluice
