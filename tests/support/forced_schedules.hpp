// In a test program that includes this, a block size also forces the schedules: no matrix gets the column LU, and every
// front of a higher order is large, and shared if there are ranks. So small matrices reach all of them.
#pragma once

#include <cstdlib>

namespace sluice::support {

inline const int forced_schedules = setenv("SLUICE_TEST_FORCE_SCHEDULES", "1", 1);

}  // namespace sluice::support
