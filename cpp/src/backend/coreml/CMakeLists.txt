if(NOT APPLE)
  return()
endif()

# Only an SDK before macOS 15, which has no MLState, leaves Core ML out. With a later one, a fault in
# runner.mm fails the build.
option(HARKEN_REQUIRE_COREML "Fail if the SDK is too old for Core ML" OFF)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.cpp
  "#import <CoreML/CoreML.h>\n@interface MLState (Probe)\n@end\n")
try_compile(HARKEN_HAS_COREML ${CMAKE_CURRENT_BINARY_DIR}/probe
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/probe.cpp
  COMPILE_DEFINITIONS -xobjective-c++ -fobjc-arc
  OUTPUT_VARIABLE output)
if(NOT HARKEN_HAS_COREML AND HARKEN_REQUIRE_COREML)
  message(FATAL_ERROR "Core ML needs the SDK of macOS 15 or later:\n${output}")
elseif(NOT HARKEN_HAS_COREML)
  message(WARNING "Building without Core ML, which needs the SDK of macOS 15 or later")
  return()
endif()

# CMake gives a .mm file to the C++ compiler, which knows it for Objective-C++ by its name.
set(runner ${CMAKE_CURRENT_SOURCE_DIR}/runner.mm)
target_sources(harken_core PRIVATE ${runner})
set_source_files_properties(${runner} TARGET_DIRECTORY harken_core
  PROPERTIES COMPILE_OPTIONS -fobjc-arc)
target_compile_definitions(harken_core PRIVATE HARKEN_COREML)
target_link_libraries(harken_core PRIVATE "-framework CoreML" "-framework Foundation")
