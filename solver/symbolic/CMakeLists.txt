target_sources(sluice_solver PRIVATE
  amalgamation.cpp analysis.cpp bottom_up.cpp cost_model.cpp density.cpp elimination_tree.cpp index_maps.cpp linking.cpp
  kept.cpp levels.cpp light_analysis.cpp ordering_choice.cpp stakes.cpp)
