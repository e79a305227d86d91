sluice_plugin(ma97 kkt_factors.cpp ma97.cpp)
