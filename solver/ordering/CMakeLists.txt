target_sources(sluice_solver PRIVATE
  foreign_call.cpp graph_building.cpp libraries.cpp low_degree.cpp matching.cpp minimum_degree.cpp pivots.cpp
  reduced_graph.cpp shapes.cpp symmetric_scaling.cpp)
target_link_libraries(sluice_solver PRIVATE system::amd system::metis)
add_subdirectory(assignment)
add_subdirectory(dissection)
