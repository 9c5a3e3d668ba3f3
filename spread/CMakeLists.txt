# ti loads one of these modules only when an MPI launcher has started it, after the user's own library.
foreach(mpi IN LISTS TICC_MPI_LIBRARIES)
  add_library(ticc-spread-${mpi} MODULE mpi_group.cpp)
  set_target_properties(ticc-spread-${mpi} PROPERTIES PREFIX "")
  target_link_libraries(ticc-spread-${mpi} PRIVATE ticc_mpi_${mpi})
  install(TARGETS ticc-spread-${mpi} LIBRARY DESTINATION lib)
endforeach()
