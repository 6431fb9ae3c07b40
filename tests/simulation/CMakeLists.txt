find_package(Catch2 2 REQUIRED)

# The program is of use only when it is optimised, so scripts/simulate builds it, in a tree of its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
list(REMOVE_ITEM sources ${tests})
add_library(simulated_cluster STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(simulated_cluster PUBLIC cluster)
target_compile_definitions(simulated_cluster PUBLIC SOURCE_ROOT="${PROJECT_SOURCE_DIR}")

add_executable(simulation EXCLUDE_FROM_ALL ${tests})
target_link_libraries(simulation PRIVATE unit_runner simulated_cluster Catch2::Catch2)
set_target_properties(simulated_cluster simulation PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

if(NOT SLURMWRIGHT_SANITIZERS)
  add_test(NAME simulation COMMAND ${PROJECT_SOURCE_DIR}/scripts/simulate)
endif()
