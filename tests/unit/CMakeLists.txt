pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)

# Each test_*.c is a program. The other files are what they share.
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(FILTER support EXCLUDE REGEX "/test_[a-z_]+\\.c$")

add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC pc_cli pc_library PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC TEST_DATA="${CMAKE_SOURCE_DIR}/tests/data")

foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} ${program})
  target_link_libraries(${name} test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()
target_link_libraries(test_json_syntax PkgConfig::YAJL)
target_link_options(test_service_out_of_memory PRIVATE -Wl,--wrap=pc_timer_start)

# A locale with a decimal comma, as few machines have one installed. localedef complains of all that it leaves out.
set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
file(WRITE ${locales}/charmap "CHARMAP\n<U002C> \\x2c\nEND CHARMAP\n")
file(WRITE ${locales}/source "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n")
execute_process(COMMAND localedef --force -f ${locales}/charmap -i ${locales}/source ${locales}/comma OUTPUT_QUIET ERROR_QUIET)
target_compile_definitions(test_json PRIVATE TEST_LOCALES="${locales}")
