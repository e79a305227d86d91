// The directory's service to messages that go straight from or to a GPU.
#include "data/directory.hpp"

namespace sluice::runtime::detail {

/// A loan lasts until another rank is ready, and cannot be evicted meanwhile. So a GPU lends only a small part of its
/// memory, and nothing once it has been short of room.
bool Directory::may_lend(const Job& message) const {
  if (message.kind != Job::Kind::acquisition || message.task.place.kind != Place::Kind::gpu) return false;
  const int gpu = message.task.place.index;
  const GpuState& state = gpus_[gpu];
  const Datum& datum = *message.uses()[0].datum;
  return datum.bytes > 0 && !datum.home && !state.failure && !state.residents.has_evicted() &&
         state.lent_bytes + datum.bytes <= memory_.device(gpu).limit() / 8;
}

void Directory::lend(Job& message, Replica& replica) {
  GpuState& state = gpus_[message.task.place.index];
  ++replica.loans;
  state.residents.update(replica);
  state.lent_bytes += replica.datum->bytes;
  message.uses()[0].address = replica.block.address;
  message.has_loan = true;
}

bool Directory::lend_value(Job& message) {
  if (message.has_loan || !may_lend(message)) return message.has_loan;
  Replica& replica = replica_of(message.uses()[0], message.task.place.index);
  if (replica.has_value && !replica.datum->host_has_value) lend(message, replica);
  return message.has_loan;
}

void Directory::lend_storage(Job& message) {
  if (message.task.place.kind != Place::Kind::gpu) return;
  const std::lock_guard lock(mutex_);
  if (!may_lend(message)) return;
  const int gpu = message.task.place.index;
  Replica& replica = replica_of(message.uses()[0], gpu);
  if (replica.block.address == nullptr && !gpus_[gpu].residents.house(replica, replica.datum->bytes)) return;
  replica.unwanted = replica.leaving = replica.discarded = replica.datum->host_has_value = false;
  replica.has_value = true;
  lend(message, replica);
}

void Directory::end_loan(Job& message) noexcept {
  const std::lock_guard lock(mutex_);
  GpuState& state = gpus_[message.task.place.index];
  Replica& replica = replica_of(message.uses()[0], message.task.place.index);
  state.lent_bytes -= replica.datum->bytes;
  --replica.loans;
  state.residents.update(replica);
  ++changes_;
}

}  // namespace sluice::runtime::detail
