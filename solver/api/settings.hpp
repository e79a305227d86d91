// What follows from the caller's options.
#pragma once

#include "sluice/resources.hpp"

namespace sluice {

/// Returns the options. Throws `Failure::bad_input`, naming the option, if one is out of its range.
Options validated(Options options);

}  // namespace sluice
