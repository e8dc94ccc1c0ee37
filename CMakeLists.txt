cmake_minimum_required(VERSION 3.22)
file(STRINGS base/version.h version REGEX "define PC_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(profcol VERSION ${version} LANGUAGES C)

option(PROFCOL_DAEMON "Build profcol; without it, only libpprofile is built, and only its dependencies are needed" ON)
option(PROFCOL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PROFCOL_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(PROFCOL_HARDEN "Build with the usual hardening flags, unless with a sanitizer" ON)
option(PROFCOL_TESTS "Build the unit tests" OFF)
option(PROFCOL_FUZZ "Build the fuzzer; needs clang, PROFCOL_SANITIZE and PROFCOL_TESTS" OFF)
option(PROFCOL_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${PROFCOL_WERROR})
set(GENERATED ${CMAKE_BINARY_DIR}/generated)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla)
add_link_options(-Wl,--as-needed)
include_directories(${CMAKE_SOURCE_DIR})
include_directories(SYSTEM ${GENERATED})
if(PROFCOL_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # At a random address, the program can land in the memory of gcc 12's ASan on recent kernels.
  add_link_options(-fsanitize=address,undefined $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
elseif(PROFCOL_SANITIZE_THREADS)
  add_compile_options(-O1 -fsanitize=thread -fno-omit-frame-pointer)
  add_link_options(-fsanitize=thread)
endif()
if(PROFCOL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(__SANITIZE_ADDRESS__) # as gcc does, so that arenas are poisoned
endif()

include(cmake/hardening.cmake) # after the sanitizers, as it looks for them
include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_program(PROTOC_C protoc-c REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR} proto/*.proto)
list(TRANSFORM schemas REPLACE "(.+)\\.proto" "${GENERATED}/\\1.pb-c.c" OUTPUT_VARIABLE schema_sources)
file(MAKE_DIRECTORY ${GENERATED})
add_custom_command(
  OUTPUT ${schema_sources}
  COMMAND ${PROTOC_C} -I. --c_out=${GENERATED} ${schemas}
  DEPENDS ${schemas}
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
add_custom_target(generate_schemas DEPENDS ${schema_sources})

include(library/library.cmake)
if(NOT PROFCOL_DAEMON)
  if(PROFCOL_TESTS)
    message(FATAL_ERROR "PROFCOL_TESTS needs PROFCOL_DAEMON")
  endif()
  return()
endif()

find_package(Threads REQUIRED)
pkg_check_modules(BASE REQUIRED IMPORTED_TARGET libuv libisal zlib libzstd snappy liblz4 libpcre2-8)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(SSL REQUIRED IMPORTED_TARGET libssl)
pkg_check_modules(CRYPT REQUIRED IMPORTED_TARGET libcrypt)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd gnutls libcurl)
pkg_check_modules(KAFKA REQUIRED IMPORTED_TARGET rdkafka>=2.0.2)
# Not by pkg-config, which wants the development files of everything that gRPC itself links.
find_library(GRPC grpc REQUIRED)
find_library(GPR gpr REQUIRED)

add_library(schemas STATIC ${schema_sources})
add_dependencies(schemas generate_schemas)
target_compile_options(schemas PRIVATE -w)
target_link_libraries(schemas PUBLIC PkgConfig::PROTOBUF_C)

# A library for each folder, with all the C files in it. It may use only what it names.
function(add_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
  add_library(pc_${folder} STATIC ${sources})
  target_link_libraries(pc_${folder} PUBLIC ${ARGN})
endfunction()

add_layer(base PkgConfig::BASE PkgConfig::XXHASH Threads::Threads m)
add_layer(pprofile pc_base PkgConfig::CRYPTO)
add_layer(proto pc_pprofile schemas)
add_layer(formats pc_proto)
add_layer(config pc_base PkgConfig::YAML PkgConfig::HTTP)
add_layer(net pc_config PkgConfig::HTTP PkgConfig::SSL PkgConfig::CRYPTO PkgConfig::KAFKA ${GRPC} ${GPR})
add_layer(pipeline pc_proto pc_net PkgConfig::SQLITE)
add_layer(ottl pc_pipeline pc_formats)
add_layer(receivers pc_pipeline pc_formats)
add_layer(processors pc_ottl)
add_layer(exporters pc_pipeline pc_formats)
add_layer(connectors pc_pipeline)
add_layer(extensions pc_pipeline PkgConfig::CRYPT)
add_layer(cli pc_receivers pc_processors pc_exporters pc_connectors pc_extensions)

# Gives a layer a page, with its styles and scripts inlined, as a pc_str.
function(embed_page layer symbol page)
  file(GLOB parts CONFIGURE_DEPENDS formats/page/* exporters/web/page/*)
  add_custom_command(
    OUTPUT ${GENERATED}/${symbol}.c
    COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DSYMBOL=${symbol} -DOUT=${GENERATED}/${symbol}.c
            -P formats/page/embed.cmake
    DEPENDS ${parts}
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
  target_sources(pc_${layer} PRIVATE ${GENERATED}/${symbol}.c)
endfunction()

embed_page(formats pc_report_page formats/page/report.html)
embed_page(exporters pc_live_page exporters/web/page/live.html)

add_executable(profcol cli/main.c)
target_link_libraries(profcol pc_cli)
if(PROFCOL_SANITIZE_THREADS)
  target_sources(profcol PRIVATE tests/c11_threads.c)
endif()
include(cmake/install.cmake)
include(cmake/package.cmake)

add_custom_target(benchmarks)
function(add_benchmark name layer)
  add_executable(${name}_bench EXCLUDE_FROM_ALL bench/${name}.c bench/measure.c)
  target_link_libraries(${name}_bench pc_${layer})
  add_dependencies(benchmarks ${name}_bench)
endfunction()

add_benchmark(codec proto)
add_benchmark(scaling pprofile)
add_benchmark(floor cli)
add_benchmark(workers cli)

if(PROFCOL_TESTS)
  # As a layer, for tests that reach behind the header to count memory and to fail allocations.
  add_layer(library pc_proto)
  target_compile_options(pc_library PUBLIC -fno-strict-aliasing)
  # So that the compiler's warnings and clang-tidy see the example.
  add_executable(filter_profile examples/filter_profile.c)
  target_link_libraries(filter_profile pprofile)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
