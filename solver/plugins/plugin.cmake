# lib/libsluice_<name>.so, which exports what its folder's exports.map names.
function(sluice_plugin name)
  set(target sluice_${name})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE sluice::sluice)
  # A host may unload a plug-in while a thread of sluice is still ending, so the code must stay mapped.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports} UNITY_BUILD "${SLUICE_UNITY}")
endfunction()
