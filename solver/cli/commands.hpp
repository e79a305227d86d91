#pragma once

#include "ranks.hpp"

namespace sluice::cli {

/// A singular system, or an accuracy not reached, is thrown as an `Error` after the report has been written.
void run_solve(const Arguments& arguments, Ranks& ranks);
void run_schur(const Arguments& arguments, Ranks& ranks);
void run_info(const Arguments& arguments, Ranks& ranks);

}  // namespace sluice::cli
