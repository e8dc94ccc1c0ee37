# libpprofile: the daemon's model and codecs behind one header. They are compiled again for it, so that the daemon's own
# objects need not be position-independent, and without the files that need other libraries.
include(CMakePackageConfigHelpers)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS library/*.c pprofile/*.c proto/*.c)
list(FILTER library_sources EXCLUDE REGEX "/pprofile/actions\\.c$")
foreach(name arena buf digits hash memory status str table text tuples)
  list(APPEND library_sources base/${name}.c)
endforeach()

add_library(pprofile_objects OBJECT ${library_sources} ${schema_sources})
add_dependencies(pprofile_objects generate_schemas)
set_source_files_properties(${schema_sources} PROPERTIES COMPILE_OPTIONS -w)
target_link_libraries(pprofile_objects PRIVATE PkgConfig::PROTOBUF_C PkgConfig::XXHASH)
# The model reads the caller's attribute values as its own types, which have the same layout (library/public.h).
target_compile_options(pprofile_objects PRIVATE -fno-strict-aliasing -ffunction-sections -fdata-sections)
set_target_properties(pprofile_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(pprofile SHARED $<TARGET_OBJECTS:pprofile_objects>)
target_link_libraries(pprofile PRIVATE PkgConfig::PROTOBUF_C m)
target_link_options(pprofile PRIVATE LINKER:--gc-sections LINKER:--no-undefined)
set_target_properties(pprofile PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# One object, in which all but the public symbols are local, so that none can clash with a program's own.
set(joined ${CMAKE_BINARY_DIR}/pprofile.o)
add_custom_command(
  OUTPUT ${joined}
  COMMAND ${CMAKE_LINKER} -r --gc-sections --gc-keep-exported -o ${joined} $<TARGET_OBJECTS:pprofile_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${joined}
  DEPENDS pprofile_objects $<TARGET_OBJECTS:pprofile_objects>
  COMMAND_EXPAND_LISTS)
add_library(pprofile_static STATIC ${joined})
set(static_needs ${PROTOBUF_C_LDFLAGS} -lm)
target_link_libraries(pprofile_static INTERFACE ${static_needs})
set_target_properties(pprofile_static PROPERTIES OUTPUT_NAME pprofile LINKER_LANGUAGE C)

# objcopy cannot localise symbols in objects made for link-time optimisation.
set_target_properties(pprofile_objects pprofile pprofile_static PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
foreach(target pprofile pprofile_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_LIST_DIR}>)
endforeach()

# Both packages find the rest from where they lie, so the prefix can be chosen at installation, or moved after it.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE
           lib_to_include)
list(JOIN static_needs " " static_flags)
configure_file(library/pprofile.pc.in pprofile.pc @ONLY)
write_basic_package_version_file(pprofile-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pprofile)
install(
  TARGETS pprofile pprofile_static
  EXPORT pprofile
  COMPONENT pprofile
  INCLUDES
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES library/pprofile.h TYPE INCLUDE COMPONENT pprofile)
install(FILES ${CMAKE_BINARY_DIR}/pprofile.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT pprofile)
install(EXPORT pprofile FILE pprofile-targets.cmake NAMESPACE pprofile:: DESTINATION ${package_dir} COMPONENT pprofile)
install(FILES library/pprofile-config.cmake ${CMAKE_BINARY_DIR}/pprofile-config-version.cmake DESTINATION ${package_dir}
        COMPONENT pprofile)
