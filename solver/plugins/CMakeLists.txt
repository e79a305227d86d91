# Libraries that other programs load to use sluice as their linear solver. They see only the public interface.
include(plugin.cmake)

if(SLUICE_IPOPT)
  add_subdirectory(ipopt)
endif()
if(SLUICE_PETSC AND (PROJECT_IS_TOP_LEVEL OR NOT SLUICE_PETSC STREQUAL AUTO))
  add_subdirectory(petsc)
endif()

add_custom_target(plugins)
foreach(target sluice_ma97 sluice_petsc)
  if(TARGET ${target})
    add_dependencies(plugins ${target})
    sluice_configure(${target})
    sluice_fix_search_path(${target} $ORIGIN)
  endif()
endforeach()
