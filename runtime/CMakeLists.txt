sluice_library(runtime
  core/counters.cpp core/describe.cpp core/engine.cpp core/fork_watch.cpp core/machine.cpp core/runtime.cpp
  core/scope.cpp core/settings.cpp core/trace.cpp
  data/acquire.cpp data/datum.cpp data/directory.cpp data/directory_gpu.cpp data/directory_loans.cpp
  data/residents.cpp
  gpu/copier.cpp gpu/fleet.cpp gpu/gpu.cpp gpu/lane.cpp gpu/mover.cpp gpu/segment.cpp
  memory/arrays.cpp memory/device_pool.cpp memory/host_pool.cpp memory/ledger.cpp memory/mapping.cpp memory/memory.cpp
  memory/pinned_pool.cpp memory/recycler.cpp memory/slab_pool.cpp
  mpi/binding.cpp mpi/communicator.cpp mpi/launch.cpp mpi/sequence.cpp mpi/transfers.cpp
  tasks/dependencies.cpp tasks/group.cpp tasks/job.cpp tasks/job_pool.cpp tasks/placement.cpp
  tasks/recording.cpp tasks/task.cpp
  workers/loops.cpp workers/ready_queues.cpp workers/workers.cpp)
target_link_libraries(sluice_runtime PUBLIC Threads::Threads PRIVATE PkgConfig::hwloc fmt::fmt ${CMAKE_DL_LIBS})

if(SLUICE_HAS_CUDA)
  target_sources(sluice_runtime PRIVATE gpu/cuda_backend.cpp)
  target_link_libraries(sluice_runtime PRIVATE CUDA::cudart_static)
  set_source_files_properties(gpu/cuda_backend.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  target_sources(sluice_runtime PRIVATE gpu/no_cuda.cpp)
endif()

# The only part that links MPI. It is shared, so that a program can load it when it finds itself among several ranks.
if(SLUICE_HAS_MPI)
  add_library(sluice_mpi SHARED mpi/mpi_transport.cpp)
  add_library(sluice::mpi ALIAS sluice_mpi)
  target_include_directories(sluice_mpi PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_compile_definitions(sluice_mpi PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(sluice_mpi PUBLIC $<BUILD_INTERFACE:MPI::MPI_C>)  # A package's users find their own.
  if(SLUICE_HAS_SCOTCH)
    target_sources(sluice_mpi PRIVATE mpi/scotch/scotch.cpp)
    target_include_directories(sluice_mpi SYSTEM PRIVATE ${ptscotch_INCLUDE_DIR})
    target_link_libraries(sluice_mpi PRIVATE ${ptscotch_LIBRARY} ${scotch_LIBRARY} ${ptscotcherr_LIBRARY})
  else()
    target_sources(sluice_mpi PRIVATE mpi/scotch/no_scotch.cpp)
  endif()
  set_target_properties(sluice_mpi PROPERTIES EXPORT_NAME mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  sluice_configure(sluice_mpi)
  sluice_fix_search_path(sluice_mpi)
endif()

# The files are small and share their headers, so compiling them together is several times quicker.
set_target_properties(sluice_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
