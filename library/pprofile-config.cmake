# For find_package(pprofile). It defines pprofile::pprofile, which is shared, and pprofile::pprofile_static.
include(${CMAKE_CURRENT_LIST_DIR}/pprofile-targets.cmake)
