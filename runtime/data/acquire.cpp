// The application's access to data: a job that is granted, and then ends when the application says so.
#include "core/engine.hpp"
#include "tasks/group.hpp"

namespace sluice::runtime::detail {

Acquisition acquire(const Handle& handle, Mode mode) {
  if (!handle) return {};
  if (mode == Mode::scratch) throw UsageError("acquire takes read, write or read_write, not scratch");
  if (handle.datum()->memory->is_closed()) throw UsageError("acquire: the data's runtime has been shut down");
  Workers::check_may_wait();
  Engine& engine = handle.datum()->engine;
  Group group(engine);
  Job* submitted = group.add({.name = "acquire", .data = {{handle, mode}}}, Job::Kind::acquisition);
  engine.count_acquisition(+1);
  Acquisition acquisition{decltype(Acquisition::job)(submitted)};
  group.wait(nullptr);
  submitted->bind_to_host(engine.memory());
  acquisition.address = submitted->uses()[0].address;
  return acquisition;
}

void EndAcquisition::operator()(Job* job) const noexcept {
  Engine& engine = job->uses()[0].datum->engine;
  if (job->has_loan) engine.directory().end_loan(*job);
  engine.count_acquisition(-1);
  engine.finish(job);
}

}  // namespace sluice::runtime::detail
