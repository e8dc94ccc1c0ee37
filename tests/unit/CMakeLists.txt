pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each test_*.c is a program. The other files are what they share.
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(FILTER support EXCLUDE REGEX "/test_[a-z_]+\\.c$")

add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC pc_cli PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC TEST_DATA="${CMAKE_SOURCE_DIR}/tests/data")

foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} ${program})
  target_link_libraries(${name} test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()
