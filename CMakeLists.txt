cmake_minimum_required(VERSION 3.24)
project(harken LANGUAGES CXX)

option(HARKEN_PYTHON "Build the Python module" ON)
option(HARKEN_TESTS "Build the C++ tests, which need doctest" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(MSVC)
  add_compile_options(/utf-8 /W3)
  add_compile_definitions(NOMINMAX)
else()
  # The compiler must not fuse operations on its own: it could do so for one tile size and not for
  # another, and a row's result would then depend on its batch.
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
find_package(Threads REQUIRED)
add_subdirectory(third_party)
add_subdirectory(cpp)
