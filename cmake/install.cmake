# The component "profcol" of `cmake --install`. It writes nothing outside the prefix, and so no configuration.
install(TARGETS profcol COMPONENT profcol OPTIONAL)

configure_file(deploy/profcol.1.in profcol.1 @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/profcol.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT profcol)

# Laid out as in the source, so that the links between them hold. Those into the code and its tests do not.
install(FILES README.md LICENSE TYPE DOC COMPONENT profcol)
install(DIRECTORY docs examples TYPE DOC COMPONENT profcol)
install(FILES deploy/config.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy COMPONENT profcol)
install(DIRECTORY deploy/kubernetes DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy COMPONENT profcol)

# The unit names the program by its full path, which is known only at installation.
install(FILES deploy/profcol.service DESTINATION lib/systemd/system COMPONENT profcol)
string(CONFIGURE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  cmake_path(APPEND prefix "@CMAKE_INSTALL_BINDIR@" profcol OUTPUT_VARIABLE program)
  string(REPLACE " " "\\s" program "${program}")
  set(unit "$ENV{DESTDIR}${prefix}/lib/systemd/system/profcol.service")
  file(READ "${unit}" text)
  string(REPLACE /usr/bin/profcol "${program}" text "${text}")
  file(WRITE "${unit}" "${text}")
]] name_the_program @ONLY)
install(CODE "${name_the_program}" COMPONENT profcol)
