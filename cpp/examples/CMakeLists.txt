# A project of its own, for an installed Harken: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.24)
project(harken_examples LANGUAGES C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
find_package(harken 0.1 REQUIRED)
find_package(Threads REQUIRED)

foreach(source file.c live.c file.cpp live.cpp)
  string(REPLACE . _ program ${source})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE harken::harken Threads::Threads)
endforeach()
