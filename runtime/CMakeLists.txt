sluice_library(runtime
  core/counters.cpp core/describe.cpp core/engine.cpp core/machine.cpp core/runtime.cpp core/settings.cpp core/trace.cpp
  data/acquire.cpp data/datum.cpp data/directory.cpp data/directory_gpu.cpp data/residents.cpp
  gpu/copier.cpp gpu/fleet.cpp gpu/gpu.cpp gpu/lane.cpp gpu/mover.cpp gpu/segment.cpp
  memory/device_pool.cpp memory/host_pool.cpp memory/ledger.cpp memory/mapping.cpp memory/memory.cpp
  memory/pinned_pool.cpp memory/slab_pool.cpp
  tasks/dependencies.cpp tasks/group.cpp tasks/job.cpp tasks/job_pool.cpp tasks/placement.cpp
  tasks/recording.cpp tasks/task.cpp
  workers/loops.cpp workers/ready_queues.cpp workers/workers.cpp)
target_link_libraries(sluice_runtime PUBLIC Threads::Threads PRIVATE PkgConfig::hwloc fmt::fmt)

if(SLUICE_HAS_CUDA)
  target_sources(sluice_runtime PRIVATE gpu/cuda_backend.cpp)
  target_link_libraries(sluice_runtime PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  set_source_files_properties(gpu/cuda_backend.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  target_sources(sluice_runtime PRIVATE gpu/no_cuda.cpp)
endif()

# The files are small and share their headers, so compiling them together is several times quicker.
set_target_properties(sluice_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
