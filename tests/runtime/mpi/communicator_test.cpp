#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <sluice/runtime/communicator.hpp>

#include "support/on_ranks.hpp"
#include "support/simulated_gpus.hpp"

namespace sluice::runtime {
namespace {

/// Chunks of 24 bytes cut through most messages, and through their numbers.
void with_communicator(const std::function<void(Communicator&)>& body, std::size_t chunk_bytes = 24) {
  support::on_ranks({1, 2, 3, 5}, [&](const support::Connect& connect) {
    const auto transport = connect();
    Runtime rt({.workers = 1 + transport->rank() % 2, .backend = std::make_shared<support::SimulatedGpus>()});
    Communicator comm(rt, *transport, chunk_bytes);
    body(comm);
  });
}

int next_of(const Communicator& comm) { return (comm.rank() + 1) % comm.size(); }
int previous_of(const Communicator& comm) { return (comm.rank() + comm.size() - 1) % comm.size(); }

std::vector<int> ascending(int size, int first) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

void expect_a_ring_works(Communicator& comm) {
  comm.run([&] {
    for (const int size : {0, 1, 6, 7, 500}) comm.post(ascending(size, comm.rank()), next_of(comm));
    for (const int size : {0, 1, 6, 7, 500})
      EXPECT_EQ(comm.take<int>(previous_of(comm)), ascending(size, previous_of(comm)));
  });
}

TEST(Communicator, MessagesCarryTheirSizes) {
  with_communicator([](Communicator& comm) {
    expect_a_ring_works(comm);
    EXPECT_EQ(comm.bytes_sent(), comm.size() == 1 ? 0 : 514 * 4);
  });
}

TEST(Communicator, MoreMessagesThanTagsKeepTheirOrder) {
  support::on_ranks({2}, [](const support::Connect& connect) {
    const auto transport = connect();
    Runtime rt({.workers = 1, .gpus = 0});
    Communicator comm(rt, *transport);
    comm.run([&] {
      for (int k = 0; k < Transport::largest_tag + 100 && comm.rank() == 0; k += 10) {
        for (int i = k; i < k + 10; ++i) comm.post(std::vector{i}, 0);
        for (int i = k; i < k + 10; ++i) EXPECT_EQ(comm.take<int>(0).front(), i);
      }
    });
  });
}

TEST(Communicator, ABroadcastReachesAllFromAnyOwner) {
  with_communicator([](Communicator& comm) {
    comm.run([&] {
      for (int turn = 0; turn < 2 * comm.size(); ++turn) {
        const int owner = turn / 2;
        const Data<int> data = comm.runtime().create<int>(40, {.owner = owner});
        if (owner == comm.rank()) {
          comm.submit({.data = {write(data)}, .cpu = [=](TaskContext& c) { std::iota(c[data], c[data] + 40, owner); }});
        }
        const std::int64_t before = comm.messages_sent();
        turn % 2 == 0 ? comm.broadcast(data, ascending(comm.size(), 0)) : comm.relay(data, ascending(comm.size(), 0));
        EXPECT_THAT(comm.await(data).span(), testing::ElementsAreArray(ascending(40, owner)));
        const bool is_last = (comm.rank() + 1) % comm.size() == owner;
        EXPECT_TRUE(turn % 2 == 0 || comm.messages_sent() - before == (is_last ? 0 : 1));
      }
    });
  });
}

TEST(Communicator, RandomTasksOnOwnedDataGiveTheSequentialResult) {
  with_communicator([](Communicator& comm) {
    std::vector<unsigned> expected(12);
    std::iota(expected.begin(), expected.end(), 1);
    std::vector<Data<unsigned>> cells;
    for (int i = 0; i < 12; ++i) {
      cells.push_back(comm.runtime().create<unsigned>(1, {.pinned = true, .owner = i % comm.size()}));
      acquire(cells.back(), Mode::write)[0] = expected[i];
    }
    std::mt19937 random(7);
    comm.run([&] {
      for (int k = 0; k < 200; ++k) {
        const auto from = random() % 12, to = random() % 12;
        expected[to] = 3 * expected[to] + expected[from];
        const auto kernel = [a = cells[from], b = cells[to]](TaskContext& c) {
          return [x = c[a], y = c[b]] { *y = 3 * *y + *x; };
        };
        comm.submit_to_owner(
            {.data = {read(cells[from]), read_write(cells[to])},
             .place = k % 3 == 0 ? Place::gpu() : Place::cpu(),
             .cpu = [=](TaskContext& c) { kernel(c)(); },
             .cuda = [=](TaskContext& c) { support::simulated_stream(c.stream()).enqueue(kernel(c)); }});
      }
    });
    for (int i = comm.rank(); i < 12; i += comm.size()) EXPECT_EQ(acquire(cells[i])[0], expected[i]);
  });
}

/// Passes arrays round a ring of GPUs, each of which adds 1, and returns the bytes that a rank copied to or from its
/// own.
std::int64_t bytes_staged_in_a_ring(bool reach_gpus, std::size_t gpu_memory, int size) {
  std::atomic<std::int64_t> staged = 0;
  const auto on_each_rank = [&](const support::Connect& connect) {
    const auto transport = connect();
    const auto gpus = std::make_shared<support::SimulatedGpus>(support::SimulatedGpus::Options{.memory = gpu_memory});
    Runtime rt({.workers = 1, .backend = gpus});
    Communicator comm(rt, *transport, 1000);
    const auto on_gpu = [&](const Data<int>& data, Mode mode, auto change) {
      comm.submit(
          {.data = {{data, mode}}, .place = Place::gpu(), .cuda = [=](TaskContext& c) {
             support::simulated_stream(c.stream()).enqueue([=, x = c[data]] { std::for_each_n(x, size, change); });
           }});
    };
    EXPECT_EQ(rt.gpus(), 1);
    std::vector<Data<int>> arrays = {rt.create<int>(size)};
    comm.run([&] {
      on_gpu(arrays[0], Mode::write, [rank = comm.rank()](int& x) { x = 100 * rank; });
      for (int step = 0; step < 12; ++step) {
        comm.send(arrays.back(), next_of(comm), Place::gpu());
        comm.receive(arrays.emplace_back(rt.create<int>(size)), previous_of(comm), Place::gpu());
        on_gpu(arrays.back(), Mode::read_write, [](int& x) { ++x; });
      }
    });
    EXPECT_EQ(support::SimulatedGpus::current_device(), -1) << "the caller's current device has changed";
    if (comm.rank() == 0) staged = rt.counters().bytes_to_device + rt.counters().bytes_to_host;
    for (int step = 0; step <= 12; ++step) {
      EXPECT_THAT(acquire(arrays[step]).span(), testing::Each(100 * ((comm.rank() + 12 - step) % 3) + step));
    }
  };
  support::on_threads(3, on_each_rank, reach_gpus);
  return staged;
}

TEST(Communicator, MessagesSkipTheHostWhereTheTransportReachesTheGpu) {
  EXPECT_EQ(bytes_staged_in_a_ring(true, 64 << 20, 1024), 0);
  EXPECT_EQ(bytes_staged_in_a_ring(false, 64 << 20, 1024), 2 * 12 * 4096);
}

TEST(Communicator, AGpuThatRunsShortOfRoomGoesBackToStaging) {
  EXPECT_GT(bytes_staged_in_a_ring(true, 128 << 10, 4096), 0);
}

TEST(Communicator, AFailureAnywhereEndsTheRunEverywhere) {
  with_communicator([](Communicator& comm) {
    for (int trial = 0; trial < 6 * comm.size(); ++trial) {
      const int culprit = trial % comm.size();
      const auto fail = [] { throw std::domain_error("no good"); };
      const auto body = [&] {
        for (int round = 0; round < 3; ++round) {
          const Data<int> data = comm.runtime().adopt(ascending(100, 0));
          if (comm.rank() == culprit && round == trial / comm.size() / 2) {
            trial / comm.size() % 2 == 0
                ? fail()
                : comm.submit({.data = {read_write(data)}, .cpu = [=](TaskContext&) { fail(); }});
          }
          comm.send(data, next_of(comm));
          comm.take<int>(previous_of(comm));
        }
      };
      try {
        comm.run(body, [](const std::exception_ptr&) { return 7; });
        ADD_FAILURE() << "trial " << trial << " went through";
      } catch (const RankError& error) {
        EXPECT_EQ(std::tuple(error.rank(), error.code(), std::string(error.what())), std::tuple(culprit, 7, "no good"));
      } catch (const std::domain_error&) {
        EXPECT_EQ(comm.rank(), culprit);
      }
    }
    expect_a_ring_works(comm);
  });
}

TEST(Communicator, AMessageOfTheWrongSizeIsAnError) {
  with_communicator([](Communicator& comm) {
    const auto body = [&] {
      comm.post(ascending(9, 0), next_of(comm));
      comm.receive(comm.runtime().create<int>(8), previous_of(comm));
    };
    EXPECT_THAT([&] { comm.run(body); }, testing::ThrowsMessage<Error>(testing::HasSubstr("36 bytes, where 32")));
    expect_a_ring_works(comm);
  });
}

/// It takes 4 GiB, so it runs only with --gtest_also_run_disabled_tests.
TEST(Communicator, DISABLED_AMessagePassesTwoToThe31Bytes) {
  support::on_ranks({2}, [](const support::Connect& connect) {
    const auto transport = connect();
    Runtime rt({.workers = 1, .gpus = 0});
    Communicator comm(rt, *transport);
    constexpr int size = (1 << 29) + 5;
    comm.run([&] {
      if (comm.rank() == 0) comm.post(ascending(size, 0), comm.size() - 1);
      if (comm.rank() + 1 < comm.size()) return;
      const Acquired<int> got = comm.await(comm.receive<int>(0));
      int next = 0;
      EXPECT_TRUE(std::all_of(got.begin(), got.end(), [&](int value) { return value == next++; }));
      EXPECT_EQ(next, int{size});
    });
  });
}

}  // namespace
}  // namespace sluice::runtime
