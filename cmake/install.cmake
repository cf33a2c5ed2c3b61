# What `cmake --install` and CPack take. Every file finds the others by a relative path, so an
# installation can be moved.
include(CMakePackageConfigHelpers)
set(package ${PROJECT_SOURCE_DIR}/cmake/package)
set(runtime_folder ${CMAKE_INSTALL_DATADIR}/tgcc/runtime)
# Not under lib/, where a cross build would look in the folder of another architecture.
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/tgcc)

# The manual is tgcc's own --help, so it can be written only where tgcc runs.
add_custom_target(products ALL)
add_dependencies(products tgcc tgrt tgcc_shared)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT ${generated}/tgcc.1 VERBATIM
                     DEPENDS tgcc cmake/manual.cmake ${package}/tgcc.1.in
                     COMMAND ${CMAKE_COMMAND} -DTGCC=$<TARGET_FILE:tgcc> -DVERSION=${PROJECT_VERSION}
                             -DOUTPUT=${generated}/tgcc.1 -P ${PROJECT_SOURCE_DIR}/cmake/manual.cmake)
  target_sources(products PRIVATE ${generated}/tgcc.1)
  install(FILES ${generated}/tgcc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# An LLVM outside the system's folders must still be found.
set_target_properties(tgcc tgcc_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(tgrt PROPERTIES EXPORT_NAME runtime)
set_target_properties(tgcc_shared PROPERTIES EXPORT_NAME compiler)
install(TARGETS tgcc EXPORT tgccProgram)
install(TARGETS tgrt tgcc_shared EXPORT tgccLibraries
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tgcc TYPE INCLUDE)
install(DIRECTORY runtime/ DESTINATION ${runtime_folder})
install(DIRECTORY docs examples TYPE DOC REGEX "/(__pycache__|build)$" EXCLUDE)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

install(EXPORT tgccProgram NAMESPACE tgcc:: DESTINATION ${package_folder})
install(EXPORT tgccLibraries NAMESPACE tgcc:: DESTINATION ${package_folder})
configure_package_config_file(${package}/tgccConfig.cmake.in ${generated}/tgccConfig.cmake
                              INSTALL_DESTINATION ${package_folder} NO_SET_AND_CHECK_MACRO
                              PATH_VARS runtime_folder CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${generated}/tgccConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES ${generated}/tgccConfig.cmake ${generated}/tgccConfigVersion.cmake
              ${package}/tgccModel.cmake ${package}/tgccToolchain.cmake
        DESTINATION ${package_folder})

function(install_pkg_config name description libraries)
  file(RELATIVE_PATH includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${package}/library.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
install_pkg_config(tgcc "Builds and compiles tensor graphs" "-ltgcc")
install_pkg_config(tgrt "Runs the models that tgcc compiles" "-ltgrt -pthread")

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The tgcc authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Compiles an ONNX or JSON model into one object file and one header for a C or\nC++ program.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# For -o model.so, and for -o graph.svg.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, graphviz, pkg-config")
include(CPack)
