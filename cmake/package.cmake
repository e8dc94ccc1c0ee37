# The Debian package: the component "profcol" under /usr, and the component "debian", which nothing else installs.
set(CPACK_PACKAGE_CONTACT "profcol maintainers <maintainers@profcol.invalid>" CACHE STRING "Who makes the package")

string(TIMESTAMP today "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(deploy/debian/changelog.in changelog @ONLY)
set(package_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES deploy/config.yaml DESTINATION /etc/profcol ${package_only})
install(FILES deploy/debian/copyright ${CMAKE_BINARY_DIR}/changelog TYPE DOC ${package_only})
string(CONFIGURE [[
  execute_process(COMMAND gzip -9n "@CMAKE_INSTALL_MANDIR@/man1/profcol.1" "@CMAKE_INSTALL_DOCDIR@/changelog"
                  WORKING_DIRECTORY "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" COMMAND_ERROR_IS_FATAL ANY)
]] compress @ONLY)
install(CODE "${compress}" ${package_only})

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${CMAKE_BINARY_DIR};profcol;profcol;/" "${CMAKE_BINARY_DIR};profcol;debian;/")
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "collector for OpenTelemetry profiles")
set(CPACK_PACKAGE_DESCRIPTION
    "profcol receives profiles, filters their attributes and sample types, folds
their stacks, and sends them on. It takes the configuration of the
OpenTelemetry Collector, and runs beside a service or as a gateway for a fleet.
It also converts between OTLP, pprof, JFR, collapsed stacks and flame graphs.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_SOURCE_DIR}/deploy/debian/)
include(CPack)
