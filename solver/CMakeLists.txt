sluice_library(solver)
target_link_libraries(sluice_solver PRIVATE sluice::runtime sluice::kernels fmt::fmt ZLIB::ZLIB)

# For tests and benchmarks, which also include the private headers.
add_library(sluice_solver_internals INTERFACE)
target_include_directories(sluice_solver_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sluice_solver_internals INTERFACE sluice::solver sluice::runtime sluice::kernels fmt::fmt)

add_subdirectory(core)
add_subdirectory(ordering)
add_subdirectory(symbolic)
add_subdirectory(column)
add_subdirectory(factor)
add_subdirectory(solve)
add_subdirectory(segments)
add_subdirectory(supernodes)
add_subdirectory(stored)
add_subdirectory(distributed)
add_subdirectory(spread)
add_subdirectory(api)
add_subdirectory(uses)
add_subdirectory(batch)
add_subdirectory(bindings)
add_subdirectory(plugins)

# Clang 14 cannot compile a coroutine with this one check.
if(SLUICE_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  target_compile_options(sluice_solver PRIVATE -fno-sanitize=function)
endif()

# Most of these folders only makes tasks and takes decisions, for four scalar types, so it is built with -O2. The files
# that loop over entries or fronts get -O3, like all other folders.
sluice_optimize_lightly(sluice_solver "/solver/(api|distributed|factor|solve|spread|stored|uses)/[^/]*$"
  "/(gmres|host_kernels|host_residual|ldl|ldl_small|lu|mixed|settle|subtree|subtree_solver|tile_plan|tree_plan)\\.cpp$")
sluice_compile_by_folder(sluice_solver)
