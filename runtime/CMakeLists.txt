sluice_library(runtime core/counters.cpp)
target_link_libraries(sluice_runtime PUBLIC Threads::Threads PRIVATE PkgConfig::hwloc fmt::fmt)
