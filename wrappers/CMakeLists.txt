# One program under three names.
add_library(ticc_wrapper OBJECT arguments.cpp command_line.cpp foreign_flags.cpp main.cpp mpi_module.cpp toolchain.cpp)
target_compile_definitions(ticc_wrapper PRIVATE TICC_VERSION="${PROJECT_VERSION}")
foreach(wrapper ticc ticxx tifort)
  add_executable(${wrapper} language.cpp $<TARGET_OBJECTS:ticc_wrapper>)
  target_compile_definitions(${wrapper} PRIVATE TICC_WRAPPER="${wrapper}")
  target_link_libraries(${wrapper} PRIVATE ticc_toolchain)
  # Loading libstdc++ would take longer than all that a wrapper does.
  target_link_options(${wrapper} PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
  install(TARGETS ${wrapper} RUNTIME DESTINATION bin)
endforeach()

configure_file(uncached.h ${PROJECT_BINARY_DIR}/share/ticc/uncached.h COPYONLY)
install(FILES uncached.h DESTINATION share/ticc)

# From scripts/unpack-openmp.
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ticc/openmp DESTINATION lib/ticc OPTIONAL)
