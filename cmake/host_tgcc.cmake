# Defines tgcc::tgcc for a parent project that cannot, or need not, build it with its own compiler:
# the program that TGCC_EXECUTABLE names, or else these sources built for the machine that builds.
add_executable(tgcc::tgcc IMPORTED GLOBAL)

if(TGCC_EXECUTABLE)
  execute_process(COMMAND ${TGCC_EXECUTABLE} --version OUTPUT_VARIABLE version ERROR_QUIET
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT IS_ABSOLUTE ${TGCC_EXECUTABLE} OR NOT version STREQUAL "tgcc ${PROJECT_VERSION}")
    message(FATAL_ERROR "TGCC_EXECUTABLE must be the full path of a tgcc ${PROJECT_VERSION} that "
                        "runs on this machine, which ${TGCC_EXECUTABLE} is not.")
  endif()
  set_target_properties(tgcc::tgcc PROPERTIES IMPORTED_LOCATION ${TGCC_EXECUTABLE})
  return()
endif()

# An SDK's environment names its cross tools too.
set(clean_environment CC CFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE PKG_CONFIG PKG_CONFIG_PATH
                      PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR)
list(TRANSFORM clean_environment PREPEND --unset=)
set(host ${PROJECT_BINARY_DIR}/host)

include(ExternalProject)
ExternalProject_Add(tgcc_for_host SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${host}
  CONFIGURE_COMMAND ${CMAKE_COMMAND} -E env ${clean_environment}
                    ${CMAKE_COMMAND} <SOURCE_DIR> -G ${CMAKE_GENERATOR} -DBUILD_TESTING=OFF
                    -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_BUILD_TYPE=Release
                    -DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE=${host}
                    -DTGCC_LLVM_CONFIG=${TGCC_LLVM_CONFIG}
  BUILD_COMMAND ${CMAKE_COMMAND} -E env ${clean_environment}
                ${CMAKE_COMMAND} --build . --config Release --target tgcc
  BUILD_ALWAYS ON BUILD_BYPRODUCTS ${host}/tgcc INSTALL_COMMAND "")
set_target_properties(tgcc::tgcc PROPERTIES IMPORTED_LOCATION ${host}/tgcc)
add_dependencies(tgcc::tgcc tgcc_for_host)
