find_package(Catch2 2 REQUIRED)
option(SLURMWRIGHT_KNOWN_FAULTS "Add a simulation for each patch in known_faults/; see scripts/simulate" OFF)

# The program is of use only when it is optimised, so scripts/simulate builds it, in a tree of its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
list(REMOVE_ITEM sources ${tests})
add_library(simulated_cluster OBJECT EXCLUDE_FROM_ALL ${sources})
add_library(simulation_tests OBJECT EXCLUDE_FROM_ALL ${tests})
foreach(part simulated_cluster simulation_tests)
  set_target_properties(${part} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${part} PRIVATE dependencies Catch2::Catch2)
  target_compile_definitions(${part} PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
endforeach()
# Catch2 takes long to optimise, and no time is spent in it.
target_compile_options(simulation_tests PRIVATE -O0)
target_compile_options(unit_runner PRIVATE -O0)

# The linker keeps the first copy of each template, so the optimised objects come first.
# mimalloc saves a quarter of the time.
function(add_simulation name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN} $<TARGET_OBJECTS:simulated_cluster>
                                          $<TARGET_OBJECTS:simulation_tests> $<TARGET_OBJECTS:unit_runner>)
  target_link_libraries(${name} PRIVATE cluster mimalloc)
endfunction()
add_simulation(simulation)

if(NOT SLURMWRIGHT_SANITIZERS)
  add_test(NAME simulation COMMAND ${PROJECT_SOURCE_DIR}/scripts/simulate)
endif()

# A patch changes one file. That file is a member of its own in its library, and its patched copy takes its place.
if(SLURMWRIGHT_KNOWN_FAULTS)
  file(GLOB patches CONFIGURE_DEPENDS known_faults/*.patch)
  foreach(patch ${patches})
    get_filename_component(name ${patch} NAME_WE)
    file(STRINGS ${patch} original REGEX "^--- a/")
    string(REPLACE "--- a" ${PROJECT_SOURCE_DIR} original ${original})
    set_source_files_properties(${original} DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    add_custom_command(OUTPUT ${name}.cpp COMMAND patch --quiet --output=${name}.cpp ${original} ${patch}
                       DEPENDS ${original} ${patch})
    add_simulation(${name} ${name}.cpp)
  endforeach()
endif()
