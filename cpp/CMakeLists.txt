file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
foreach(folder simd avx2 avx_vnni vnni amx neon i8mm)
  file(GLOB ${folder}_sources CONFIGURE_DEPENDS src/kernels/${folder}/*.cpp)
  list(REMOVE_ITEM core_sources ${${folder}_sources})
endforeach()
file(GLOB c_api_sources CONFIGURE_DEPENDS src/c_api/*.cpp)
list(REMOVE_ITEM core_sources ${c_api_sources})

add_library(harken_core STATIC ${core_sources})
target_include_directories(harken_core PUBLIC src)
target_link_libraries(harken_core PUBLIC harken::json PRIVATE ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(src/backend/coreml)

set(generator "${PROJECT_SOURCE_DIR}/cmake/unicode_tables.py")
add_custom_command(OUTPUT unicode_tables.inc DEPENDS "${generator}"
                   COMMAND "${HARKEN_LIBRARIES_PYTHON}" "${generator}" unicode_tables.inc)
target_sources(harken_core PRIVATE unicode_tables.inc)
target_include_directories(harken_core SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

# A unity build for each folder. Files that include windows.h are left out, because of its macros.
set_target_properties(harken_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${core_sources})
  get_filename_component(folder "${source}" DIRECTORY)
  file(RELATIVE_PATH folder "${CMAKE_CURRENT_SOURCE_DIR}/src" "${folder}")
  string(REPLACE / _ folder "${folder}")
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder})
  file(STRINGS "${source}" includes_windows REGEX "<windows\\.h>")
  if(includes_windows)
    set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()

# Only these files may use wider instruction sets; the core picks among them at run time.
# tests/native/test_kernel_sets.py repeats the flags.
function(add_kernels sources flags)
  target_sources(harken_core PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${flags}")
endfunction()

# For a set that older tools lack. A compiler can know the flag while its assembler lacks the
# instruction, as on RHEL 9. MSVC has no inline assembly, and needs no assembler.
include(CheckCXXSourceCompiles)
function(add_kernels_if_known name flags new_flag instruction)
  string(TOUPPER "HARKEN_${name}" definition)
  set(CMAKE_REQUIRED_FLAGS ${new_flag})
  check_cxx_source_compiles("int main() {\n#ifndef _MSC_VER\n__asm__(\"${instruction}\");\n#endif\n}"
                            ${definition}_COMPILES)
  if(${definition}_COMPILES)
    target_compile_definitions(harken_core PRIVATE ${definition})
    add_kernels("${${name}_sources}" "${flags};${new_flag}")
  endif()
endfunction()

if(MSVC)
  set(avx2_flags /arch:AVX2)
  set(vnni_flags /arch:AVX512 $<$<CXX_COMPILER_ID:Clang>:-mavx512vnni>)
  set(neon_flags $<$<CXX_COMPILER_ID:Clang>:-march=armv8.2-a+dotprod>)
else()
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(vnni_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mprfchw)
  set(neon_flags -march=armv8.2-a+dotprod)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 warns about its own intrinsics.
  list(APPEND vnni_flags -Wno-uninitialized -Wno-maybe-uninitialized)
  list(APPEND neon_flags -fno-schedule-insns)  # that pass hoists loads until the sums spill
  if(WIN32)  # there GCC spills wide registers to a stack that it has not aligned for them
    list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
    list(APPEND vnni_flags -Wa,-muse-unaligned-vector-move)
  endif()
endif()

set(processor "${CMAKE_SYSTEM_PROCESSOR}")
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")  # several at once get the portable kernels
endif()
if(processor MATCHES "^(x86_64|AMD64|amd64)$")
  target_compile_definitions(harken_core PRIVATE HARKEN_X86)
  add_kernels("${simd_sources};${avx2_sources}" "${avx2_flags}")
  add_kernels("${vnni_sources}" "${vnni_flags}")
  if(MSVC AND NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)  # MSVC needs no flag for intrinsics
    add_kernels_if_known(avx_vnni "" /arch:AVX2 "")
  else()
    add_kernels_if_known(avx_vnni "${avx2_flags};-mprfchw" -mavxvnni "{vex} vpdpbusd %ymm0, %ymm1, %ymm2")
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_kernels_if_known(amx "${vnni_flags};-mamx-tile" -mamx-int8 "tdpbsud %tmm0, %tmm1, %tmm2")
  endif()
elseif(processor MATCHES "^(aarch64|arm64|ARM64)$")
  target_compile_definitions(harken_core PRIVATE HARKEN_ARM)
  add_kernels("${simd_sources};${neon_sources}" "${neon_flags}")
  if(CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
    add_kernels_if_known(i8mm "${neon_flags}" -march=armv8.2-a+dotprod+i8mm
                         "usmmla v0.4s, v1.16b, v2.16b")
  endif()
endif()

file(GLOB_RECURSE kernel_sources src/kernels/*.cpp)
# No unity build: the formats and the kernel sets reuse the same function names.
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT MSVC)  # without optimisation, the kernels are too slow even to debug with
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Debug>:-O2>)
endif()

add_library(harken_c_api OBJECT ${c_api_sources})
target_include_directories(harken_c_api PUBLIC include)
target_compile_definitions(harken_c_api PUBLIC HARKEN_BUILDING)
set_source_files_properties(src/c_api/library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS HARKEN_VERSION="${PROJECT_VERSION}")
target_link_libraries(harken_c_api PUBLIC harken_core harken::json)
include(../cmake/sdk.cmake)

if(HARKEN_PYTHON)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE harken_core harken::json)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
  if(SKBUILD)
    install(TARGETS _core DESTINATION harken)
  endif()
endif()

if(HARKEN_TESTS)
  find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h)
endif()
if(HARKEN_TESTS AND NOT DOCTEST_INCLUDE_DIR)
  message(WARNING "The C++ tests are left out, because doctest is not installed")
elseif(HARKEN_TESTS)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/*_test.cpp tests/scripted/*.cpp)
  add_executable(harken_tests tests/main.cpp ${test_sources})
  # The C++ wrapper and the core both have a Model and a Profile.
  set_target_properties(harken_tests PROPERTIES UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${test_sources} PROPERTIES UNITY_GROUP core)
  set_source_files_properties(tests/c_api_test.cpp tests/damage_test.cpp PROPERTIES UNITY_GROUP sdk)
  if(NOT MSVC)  # the tests spend their time in the core, and are slow to optimise
    target_compile_options(harken_tests PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  target_link_libraries(harken_tests PRIVATE harken_c_api)
  target_include_directories(harken_tests SYSTEM PRIVATE "${DOCTEST_INCLUDE_DIR}")
  if(HARKEN_SANITIZE MATCHES thread)
    target_sources(harken_tests PRIVATE tests/thread_pool_order.cpp)
  endif()

  # Never built: it tells clang-tidy how these compile.
  file(GLOB other_sources CONFIGURE_DEPENDS examples/*.cpp fuzz/*.cpp ../benchmarks/speed/through_c.cpp)
  add_library(harken_tidy OBJECT EXCLUDE_FROM_ALL ${other_sources})
  target_include_directories(harken_tidy PRIVATE examples)
  target_link_libraries(harken_tidy PRIVATE harken_c_api)
  set_target_properties(harken_tidy PROPERTIES UNITY_BUILD OFF)
endif()

if(HARKEN_FUZZ)
  # Tracing the kernels' comparisons would be slow, and their branches do not follow the input.
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  foreach(name bundle tokenizer c_api)
    add_executable(fuzz_${name} fuzz/${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE harken_c_api)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
