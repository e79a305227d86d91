#include "sluice/rank_pool.hpp"

#include "api/guarded.hpp"
#include "distributed/team.hpp"

namespace sluice {

RankPool::RankPool(runtime::Transport& transport, const runtime::Config& config, RankPoolOptions options)
    : team_(guarded([&] {
        if (options.grid_rows < 0 || transport.size() % std::max(options.grid_rows, 1) != 0) {
          throw Error(Failure::bad_input, "the rows of the process grid must divide the number of ranks");
        }
        const distributed::TeamSettings settings{.grid_rows = options.grid_rows,
                                                 .peak_host_bytes = std::move(options.peak_host_bytes)};
        return std::make_unique<distributed::Team>(transport, config, settings);
      })) {}

RankPool::~RankPool() {
  try {
    if (team_->comm().rank() == distributed::leader) team_->dismiss();
  } catch (const std::exception&) {
    return;  // The transport has failed, and says so again at its next use.
  }
}

void RankPool::serve() {
  if (team_->comm().rank() == distributed::leader) throw Error(Failure::bad_input, "rank 0 leads, and cannot serve");
  guarded([&] { team_->follow(); });
}

std::vector<RankFigures> RankPool::figures() {
  if (team_->comm().rank() != distributed::leader) throw Error(Failure::bad_input, "only rank 0 gets the figures");
  return guarded([&] { return team_->census(); });
}

const std::shared_ptr<runtime::Runtime>& RankPool::runtime() const { return team_->runtime(); }

const runtime::Bindings& RankPool::bindings() const { return team_->bindings(); }

}  // namespace sluice
