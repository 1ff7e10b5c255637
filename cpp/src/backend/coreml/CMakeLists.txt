if(NOT APPLE)
  return()
endif()

# CMake gives a .mm file to the C++ compiler, which knows it for Objective-C++ by its name.
set(runner ${CMAKE_CURRENT_SOURCE_DIR}/runner.mm)

# An SDK before macOS 15 has no MLState. The rest of Harken must build all the same.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.cpp "#include \"${runner}\"\n")
try_compile(HARKEN_HAS_COREML ${CMAKE_CURRENT_BINARY_DIR}/probe
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/probe.cpp
  CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${CMAKE_CURRENT_SOURCE_DIR}/../.."
  COMPILE_DEFINITIONS -xobjective-c++ -fobjc-arc
  OUTPUT_VARIABLE output)
if(NOT HARKEN_HAS_COREML)
  message(WARNING "Building without Core ML:\n${output}")
  return()
endif()

target_sources(harken_core PRIVATE ${runner})
set_source_files_properties(${runner} TARGET_DIRECTORY harken_core
  PROPERTIES COMPILE_OPTIONS -fobjc-arc)
target_compile_definitions(harken_core PRIVATE HARKEN_COREML)
target_link_libraries(harken_core PRIVATE "-framework CoreML" "-framework Foundation")
