# libharken, and what `cmake --install` gives. docs/sdk.md describes the result.

include(CMakePackageConfigHelpers)
if(SKBUILD)  # `harken package` has one layout on all systems
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)

add_library(harken SHARED)
target_link_libraries(harken PRIVATE harken_c_api)
target_include_directories(harken INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
# The interface only grows, so its version does not follow the release's.
set_target_properties(harken PROPERTIES SOVERSION 1)

# Hidden visibility alone would still export the standard library's templates.
if(APPLE)
  target_link_options(harken PRIVATE LINKER:-exported_symbol,_harken_* LINKER:-dead_strip)
elseif(NOT WIN32)
  target_link_options(harken PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")
  set_target_properties(harken PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/exports.map")
endif()

set(component COMPONENT sdk)
if(SKBUILD)
  # The wheel holds it for `harken package`. CMake's package files can be moved only with the whole
  # prefix, so it is installed by itself. A wheel has no links, and has the drafters already.
  list(APPEND component EXCLUDE_FROM_ALL)
  install(CODE "
    set(sdk \"\${CMAKE_INSTALL_PREFIX}/harken/sdk\")
    execute_process(COMMAND \"${CMAKE_COMMAND}\" --install \"${PROJECT_BINARY_DIR}\" --config $<CONFIG>
                            --component sdk --strip --prefix \"\${sdk}\" COMMAND_ERROR_IS_FATAL ANY)
    file(REMOVE_RECURSE \"\${sdk}/lib/libharken.so\" \"\${sdk}/lib/libharken.dylib\"
         \"\${sdk}/lib/harken-drafters\" \"\${sdk}/bin/harken-drafters\")")
endif()
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/harken")
set(library_folder "$<IF:$<PLATFORM_ID:Windows>,${CMAKE_INSTALL_BINDIR},${CMAKE_INSTALL_LIBDIR}>")

install(TARGETS harken EXPORT harken
        RUNTIME ${component} LIBRARY ${component} ARCHIVE ${component}
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/cpp/include/" TYPE INCLUDE ${component})
install(DIRECTORY "${PROJECT_SOURCE_DIR}/python/harken/drafters/"
        DESTINATION "${library_folder}/harken-drafters" ${component}
        FILES_MATCHING PATTERN *.drafter)
if(SKBUILD)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/bindings" DESTINATION . ${component}
          REGEX "/bindings/[a-z]+/(node_modules|target|tests?|Cargo.lock|package-lock.json)$" EXCLUDE)
endif()

set(licences "${CMAKE_INSTALL_DOCDIR}")
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION "${licences}" ${component})
install(FILES "${PROJECT_SOURCE_DIR}/third_party/README.md" DESTINATION "${licences}" RENAME third-party.md ${component})
foreach(name nlohmann-json zlib)
  if(HARKEN_${name}_LICENSE)
    install(FILES "${HARKEN_${name}_LICENSE}" DESTINATION "${licences}" RENAME ${name}.LICENSE ${component})
  endif()
endforeach()

install(EXPORT harken NAMESPACE harken:: FILE harkenConfig.cmake DESTINATION "${package_folder}"
        ${component})
write_basic_package_version_file(harkenConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/harkenConfigVersion.cmake"
        DESTINATION "${package_folder}" ${component})

# Relative to the file itself, so that the installed tree can be moved.
file(RELATIVE_PATH pkgconfig_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
if(SKBUILD AND NOT WIN32)  # a package is in no folder that the loader searches
  set(pkgconfig_rpath " -Wl,-rpath,\${libdir}")
endif()
configure_file("${CMAKE_CURRENT_LIST_DIR}/harken.pc.in" harken.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/harken.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig"
        ${component})
