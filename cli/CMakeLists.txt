find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
add_executable(ti ${sources})
target_compile_definitions(ti PRIVATE TICC_VERSION="${PROJECT_VERSION}")
target_link_libraries(ti PRIVATE CLI11::CLI11 ticc_support elf)
foreach(library import compute export analysis replay platform trace)
  target_link_libraries(ti PRIVATE $<TARGET_NAME_IF_EXISTS:ticc_${library}>)
endforeach()
add_custom_command(TARGET ti POST_BUILD COMMAND ti manual -o ${PROJECT_BINARY_DIR}/share)

install(TARGETS ti RUNTIME DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man ${PROJECT_BINARY_DIR}/share/bash-completion DESTINATION share)
