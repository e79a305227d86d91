// What follows from the caller's options.
#pragma once

#include "sluice/options.hpp"
#include "sluice/runtime/config.hpp"

namespace sluice {

/// Returns the options. Throws `Failure::bad_input`, naming the option, if one is out of its range.
Options validated(Options options);

/// Whether a matrix is so large that the GPUs should start before the analysis knows if they pay.
bool is_worth_starting_gpus(const Options& options, std::int64_t entries);

/// For a solver that starts a runtime of its own.
runtime::Config runtime_config(const Options& options);

}  // namespace sluice
