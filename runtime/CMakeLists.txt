sluice_library(runtime
  core/counters.cpp core/describe.cpp core/engine.cpp core/machine.cpp core/runtime.cpp core/settings.cpp core/trace.cpp
  data/acquire.cpp data/datum.cpp data/directory.cpp data/directory_gpu.cpp data/residents.cpp
  gpu/fleet.cpp gpu/no_cuda.cpp
  memory/device_pool.cpp memory/host_pool.cpp memory/ledger.cpp memory/mapping.cpp memory/memory.cpp
  memory/pinned_pool.cpp memory/slab_pool.cpp
  tasks/dependencies.cpp tasks/group.cpp tasks/job.cpp tasks/placement.cpp tasks/task.cpp
  workers/loops.cpp workers/ready_queues.cpp workers/workers.cpp)
target_link_libraries(sluice_runtime PUBLIC Threads::Threads PRIVATE PkgConfig::hwloc fmt::fmt)
# The files are small and share their headers, so compiling them together is several times quicker.
set_target_properties(sluice_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
