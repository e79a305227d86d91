// The options under -mat_sluice_.
#pragma once

#include <petscmat.h>

#include "sluice/options.hpp"

namespace sluice::petsc {

struct Settings {
  Options options;
  bool check = true;  ///< Whether solves are refined and checked, or only apply the factors.
};

/// Reads the options database, under the prefix of `factors`.
PetscErrorCode read_settings(Mat factors, Settings& settings);

/// As in the option that chooses it.
const char* name_of(Form form);

}  // namespace sluice::petsc
