# What `cmake --install` and CPack add to the programs, and the `programs` target: all but the tests.

function(collect_targets folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    collect_targets(${child} more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

collect_targets(${PROJECT_SOURCE_DIR} program_targets)
add_custom_target(programs)
add_dependencies(programs ${program_targets})

install(FILES README.md LICENSE DESTINATION share/doc/ticc)
install(DIRECTORY docs examples DESTINATION share/doc/ticc)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ticc developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-19, lld-19, libopenmpi-dev, openmpi-bin")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "flang-19, mpich, libmpich-dev")
include(CPack)
