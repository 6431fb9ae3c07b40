cmake_minimum_required(VERSION 3.20)
project(slurmwright LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(BUILD_TESTING "Build the unit tests" ON)
option(CMAKE_UNITY_BUILD "Compile each folder of modules/ as one unit, which is several times faster" ON)
option(SLURMWRIGHT_FUZZ "Build the libFuzzer targets, which need clang; see scripts/fuzz" OFF)
set(SLURMWRIGHT_SANITIZERS "" CACHE STRING "Such as address,undefined")

# Every library is used header-only, so that the program needs nothing but glibc on a host.
add_library(dependencies INTERFACE)
foreach(header nlohmann/json.hpp spdlog/spdlog.h fmt/format.h boost/process.hpp)
  string(MAKE_C_IDENTIFIER "FOLDER_OF_${header}" folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(dependencies SYSTEM INTERFACE ${${folder}})
endforeach()
target_include_directories(dependencies INTERFACE modules)
target_compile_definitions(dependencies INTERFACE FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL BOOST_PROCESS_USE_STD_FS
                                                  BOOST_BEAST_USE_STD_STRING_VIEW)
target_compile_options(dependencies INTERFACE -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi
                                              -ffunction-sections -fdata-sections)
# It takes every reference that a function returns for one to a temporary argument.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(dependencies INTERFACE -Wno-dangling-reference)
endif()
find_package(Threads REQUIRED)
target_link_libraries(dependencies INTERFACE Threads::Threads)
if(SLURMWRIGHT_SANITIZERS)
  target_compile_options(dependencies INTERFACE -fsanitize=${SLURMWRIGHT_SANITIZERS} -fno-sanitize-recover=all)
  target_link_options(dependencies INTERFACE -fsanitize=${SLURMWRIGHT_SANITIZERS})
endif()
if(SLURMWRIGHT_FUZZ)
  target_compile_options(dependencies INTERFACE -fsanitize=fuzzer-no-link)
  target_compile_definitions(dependencies INTERFACE _GLIBCXX_ASSERTIONS)
endif()

# Each layer may include only those before it.
set(layers base slurm system daemons diagnose health accounts cluster adopt survey host_keys upkeep ansible main)
set(below dependencies)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS modules/${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${layer} STATIC ${sources})
  set_target_properties(${layer} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${layer} PUBLIC ${below})
  set(below ${layer})
endforeach()

# Boost.Process declares Asio's sockets in a way that changes them for the files after it.
set_source_files_properties(modules/system/linux_commands.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB makers CONFIGURE_DEPENDS modules/main/*.cpp)
list(FILTER makers EXCLUDE REGEX "/(main|modules)\\.cpp$")
list(TRANSFORM makers REPLACE ".*/(.*)\\.cpp" "\\1_module()")
list(JOIN makers ", " makers)
file(CONFIGURE OUTPUT all_modules.cpp CONTENT "#include \"main/modules.hpp\"
namespace slurmwright {
Module ${makers};
std::vector<Module> all_modules() { return {${makers}}; }
}
")
target_sources(main PRIVATE ${CMAKE_BINARY_DIR}/all_modules.cpp)

add_executable(slurmwright modules/main/main.cpp)

# Every host is sent the program, and hashes it for each task. So a release is built for size, but for the layers that
# parse a large cluster's text. Those are linked first, since the linker keeps the first copy of a template.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  set(fast_layers base slurm)
  foreach(layer IN LISTS layers)
    if(layer IN_LIST fast_layers)
      target_sources(slurmwright PRIVATE $<TARGET_OBJECTS:${layer}>)
    else()
      target_compile_options(${layer} PRIVATE -Os)
    endif()
  endforeach()
endif()
target_link_libraries(slurmwright PRIVATE main)
target_link_options(slurmwright PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/simulation)
endif()
if(SLURMWRIGHT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
