#pragma once

#include "sluice/rank_pool.hpp"

namespace sluice::distributed {

using sluice::RankFigures;

}  // namespace sluice::distributed
