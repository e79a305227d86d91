target_sources(sluice_solver PRIVATE files.cpp load.cpp save.cpp sections.cpp)
