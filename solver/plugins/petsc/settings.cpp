#include "settings.hpp"

#include <array>
#include <cstdlib>

#include "calls.hpp"

namespace sluice::petsc {
namespace {

// Each in the order of its enumeration.
constexpr std::array forms = {"auto", "lu", "cholesky", "ldl"};
constexpr std::array orderings = {"auto", "dissection", "metis", "amd", "natural"};
constexpr std::array placements = {"auto", "cpu", "gpu"};
constexpr std::array precisions = {"full", "mixed"};

// PETSc's macros for options look for a variable of this name, whose type differs between versions.
// NOLINTBEGIN(readability-identifier-naming)
template <class Items, class Choice, std::size_t size>
PetscErrorCode read_choice(Items PetscOptionsObject, const char* name, const char* help,
                           const std::array<const char*, size>& names, Choice& choice) {
  auto number = static_cast<PetscInt>(choice);
  PetscCall(PetscOptionsEList(name, help, nullptr, names.data(), size, names[number], &number, nullptr));
  choice = static_cast<Choice>(number);
  return success;
}

/// Sets `number` only if the option is given. The help shows `usual` as the default.
template <class Items, class Number>
PetscErrorCode read_count(Items PetscOptionsObject, const char* name, const char* help, PetscInt usual,
                          Number& number) {
  PetscBool given = PETSC_FALSE;
  PetscCall(PetscOptionsInt(name, help, nullptr, usual, &usual, &given));
  if (given) number = static_cast<int>(usual);
  return success;
}

template <class Items, class Number>
PetscErrorCode read_real(Items PetscOptionsObject, const char* name, const char* help, double usual, Number& number) {
  PetscBool given = PETSC_FALSE;
  auto value = static_cast<PetscReal>(usual);
  PetscCall(PetscOptionsReal(name, help, nullptr, value, &value, &given));
  if (given) number = value;
  return success;
}

// NOLINTEND(readability-identifier-naming)

/// Keeps to one thread where MPI allows no more, or where ranks outside the matrix's communicator need the other cores.
PetscErrorCode fit_to_ranks(MPI_Comm communicator, Options& options) {
  int ranks = 0;
  int all_ranks = 0;
  int thread_level = 0;
  PetscCallMPI(MPI_Comm_size(communicator, &ranks));
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &all_ranks));
  PetscCallMPI(MPI_Query_thread(&thread_level));
  const bool forbidden = ranks > 1 && thread_level < MPI_THREAD_FUNNELED;
  if (forbidden && !options.gpus) options.gpus = 0;
  const bool crowded = ranks < all_ranks && std::getenv("SLUICE_NCPU") == nullptr;
  if ((forbidden || crowded) && !options.threads) options.threads = 1;
  return success;
}

}  // namespace

const char* name_of(Form form) { return forms[static_cast<std::size_t>(form)]; }

PetscErrorCode read_settings(Mat factors, Settings& settings) {
  MatFactorType type = MAT_FACTOR_NONE;
  const char* prefix = nullptr;
  PetscCall(MatGetFactorType(factors, &type));
  PetscCall(MatGetOptionsPrefix(factors, &prefix));
  settings = {};
  Options& o = settings.options;
  if (type == MAT_FACTOR_CHOLESKY) o.form = Form::ldl;  // PETSc's Cholesky also takes indefinite matrices
  PetscBool check = PETSC_TRUE;

  PetscOptionsBegin(communicator_of(factors), prefix, "Options of sluice", "Mat");
  const auto items = PetscOptionsObject;
  PetscCall(read_choice(items, "-mat_sluice_form", "Which factors are computed", forms, o.form));
  PetscCall(read_choice(items, "-mat_sluice_ordering", "The order of the unknowns", orderings, o.ordering));
  PetscCall(read_choice(items, "-mat_sluice_placement", "Where fronts are factored", placements, o.placement));
  PetscCall(read_choice(items, "-mat_sluice_precision", "That of the factors", precisions, o.precision));
  PetscCall(read_count(items, "-mat_sluice_threads", "Of each rank; left out, its share of the cores", 1, o.threads));
  PetscCall(read_count(items, "-mat_sluice_gpus", "Of each rank; left out, one if it pays", 1, o.gpus));
  PetscCall(read_count(items, "-mat_sluice_expected_factorizations", "More of them pay for a better ordering",
                       o.expected_factorizations, o.expected_factorizations));
  PetscCall(read_real(items, "-mat_sluice_pivot_threshold", "A pivot's least share of the largest entry in its column",
                      o.pivot_threshold, o.pivot_threshold));
  PetscCall(read_real(items, "-mat_sluice_tolerance", "The largest backward error that counts as solved",
                      sizeof(PetscReal) == sizeof(double) ? 1e-12 : 5e-4, o.tolerance));
  PetscCall(PetscOptionsBool("-mat_sluice_check", "Refine and check each solution", nullptr, check, &check, nullptr));
  PetscOptionsEnd();

  settings.check = check;
  return fit_to_ranks(communicator_of(factors), o);
}

}  // namespace sluice::petsc
