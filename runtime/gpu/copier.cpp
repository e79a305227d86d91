#include "gpu/copier.hpp"

#include <algorithm>
#include <cstring>

#include "core/engine.hpp"

namespace sluice::runtime::detail {

Copier::Copier(Engine& engine, Device& device, std::span<std::byte> staging)
    : engine_(engine), device_(device), staging_(staging), stream_(device, false), events_(device) {}

void Copier::take(std::list<Transfer>& from, std::list<Transfer>::iterator transfer) {
  if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
  {
    const std::lock_guard lock(mutex_);
    queue_.splice(queue_.end(), from, transfer);
  }
  ++queued_;
  parking_.wake_waiters(this);
}

void Copier::stop() noexcept {
  stopping_ = true;
  parking_.wake_waiters(this);
  if (thread_.joinable()) thread_.join();
}

void Copier::serve() {
  serve_gpu_as("sluice copier", engine_.settings());
  while (!stopping_ || queued_ > 0) {
    if (queued_ == 0) {
      parking_.idle([this] { return queued_ > 0 || stopping_; }, {.awaited = this});
      continue;
    }
    std::unique_lock lock(mutex_);
    const Transfer transfer = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    --queued_;
    carry_out(transfer);
  }
}

void Copier::carry_out(const Transfer& transfer) noexcept {
  const Clock::time_point begin = Clock::now();
  try {
    device_.attach_thread();
    const std::vector<Chunk> chunks = chunks_of(transfer);
    transfer.direction == Direction::to_device ? upload(chunks) : download(chunks);
  } catch (...) {
    device_.synchronize(stream_.get());
    engine_.directory().gpu_failed(transfer.gpu, std::current_exception());
    return engine_.directory().transfer_ended(transfer, false);
  }
  const Clock::time_point end = Clock::now();
  engine_.placement().observe_transfer(transfer.data.bytes(), seconds(end - begin));
  if (engine_.trace().enabled()) engine_.trace().add(transfer.span(false, begin, end));
  engine_.directory().transfer_ended(transfer, true);
}

std::vector<Copier::Chunk> Copier::chunks_of(const Transfer& transfer) {
  for (Device::Event& event : copied_) {
    if (event == nullptr) event = events_.take(false);
  }
  // Even a transfer that would fit in one slot is cut up, so that the two copies overlap.
  const std::size_t total = transfer.data.bytes();
  const std::size_t slot_bytes = staging_.size() / slots;
  const std::size_t step = std::clamp(round_up(total / 4, SlabPool::alignment), slot_bytes / 16, slot_bytes);
  std::vector<Chunk> chunks;
  for (std::size_t offset = 0; offset < total; offset += step) {
    const std::size_t slot = chunks.size() % slots;
    chunks.push_back({static_cast<std::byte*>(transfer.host) + offset,
                      static_cast<std::byte*>(transfer.device) + offset, &staging_[slot * slot_bytes],
                      std::min(step, total - offset), copied_[slot]});
  }
  return chunks;
}

void Copier::upload(const std::vector<Chunk>& chunks) {
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    const Chunk& chunk = chunks[i];
    if (i >= slots) await(chunks[i - slots]);
    copy_on_host(chunk.slot, chunk.host, chunk.bytes);
    device_.copy(chunk.device, chunk.slot, chunk.bytes, Direction::to_device, stream_.get());
    device_.record(chunk.copied, stream_.get());
  }
  await(chunks.back());
}

void Copier::download(const std::vector<Chunk>& chunks) {
  std::size_t enqueued = 0;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    for (; enqueued < std::min(i + slots, chunks.size()); ++enqueued) {
      const Chunk& ahead = chunks[enqueued];
      device_.copy(ahead.slot, ahead.device, ahead.bytes, Direction::to_host, stream_.get());
      device_.record(ahead.copied, stream_.get());
    }
    await(chunks[i]);
    copy_on_host(chunks[i].host, chunks[i].slot, chunks[i].bytes);
  }
}

void Copier::await(const Chunk& chunk) {
  for (Backoff backoff; !device_.completed(chunk.copied);) backoff.pause();
}

/// One core copies a fifth of what the bus carries.
void Copier::copy_on_host(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t piece = 64 << 10;
  auto copy_piece = [=](std::int64_t i) {
    std::memcpy(to + i * piece, from + i * piece, std::min(piece, bytes - i * piece));
  };
  if (bytes <= piece) return copy_piece(0);
  engine_.workers().run_loop([](void* closure, std::int64_t i) { (*static_cast<decltype(copy_piece)*>(closure))(i); },
                             &copy_piece, static_cast<std::int64_t>(round_up(bytes, piece) / piece));
}

}  // namespace sluice::runtime::detail
