// Options and figures by name, so that new ones need no new functions in C or Python.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "sluice/options.hpp"
#include "sluice/statistics.hpp"

namespace sluice::bindings {

/// These throw `Error` for an unknown name, or a value of the wrong kind. The solver checks the ranges.
void set_option(Options& options, std::string_view name, double value);
void set_choice(Options& options, std::string_view name, std::string_view choice);

using Figures = std::vector<std::pair<std::string_view, double>>;
Figures figures_of(const Statistics& statistics, const Accuracy& accuracy);

}  // namespace sluice::bindings
