find_package(Catch2 2 REQUIRED)

# Catch2's runner takes longest to compile and never changes, so it is a unit of its own.
add_library(unit_runner OBJECT runner.cpp)
target_link_libraries(unit_runner PRIVATE Catch2::Catch2)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources})
set_target_properties(unit_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(unit_tests PRIVATE unit_runner main Catch2::Catch2)
target_compile_definitions(unit_tests PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
add_test(NAME unit_tests COMMAND unit_tests)
