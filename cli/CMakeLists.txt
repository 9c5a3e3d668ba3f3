find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp commands/*.cpp)
add_library(ticc_cli OBJECT ${sources})
target_compile_definitions(ticc_cli PRIVATE TICC_VERSION="${PROJECT_VERSION}")
target_link_libraries(ticc_cli PUBLIC CLI11::CLI11 ticc_support elf)
foreach(library import compute export analysis replay platform trace)
  target_link_libraries(ticc_cli PUBLIC $<TARGET_NAME_IF_EXISTS:ticc_${library}>)
endforeach()

add_executable(ti)
target_link_libraries(ti PRIVATE ticc_cli)
include(${PROJECT_SOURCE_DIR}/cmake/Guided.cmake)
add_custom_command(TARGET ti POST_BUILD COMMAND ti manual -o ${PROJECT_BINARY_DIR}/share)

install(TARGETS ti RUNTIME DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man ${PROJECT_BINARY_DIR}/share/bash-completion DESTINATION share)
