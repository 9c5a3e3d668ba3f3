# ti loads one of these modules only when an MPI launcher has started it.
find_package(PkgConfig REQUIRED)

function(add_spread_module library package)
  pkg_check_modules(SPREAD_${library} QUIET IMPORTED_TARGET ${package})
  if(NOT SPREAD_${library}_FOUND)
    return()
  endif()
  add_library(ticc-spread-${library} MODULE mpi_group.cpp)
  set_target_properties(ticc-spread-${library} PROPERTIES PREFIX "")
  target_compile_definitions(ticc-spread-${library} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_include_directories(ticc-spread-${library} SYSTEM PRIVATE ${SPREAD_${library}_INCLUDE_DIRS})
  target_link_libraries(ticc-spread-${library} PRIVATE ${SPREAD_${library}_LINK_LIBRARIES})
  install(TARGETS ticc-spread-${library} LIBRARY DESTINATION lib)
endfunction()

add_spread_module(openmpi ompi-c)
add_spread_module(mpich mpich)
