cmake_minimum_required(VERSION 3.21)
project(tgcc VERSION 0.1.0 LANGUAGES C DESCRIPTION "Ahead-of-time compiler for tensor graphs")

set(TGCC_SANITIZE "" CACHE STRING "Sanitizers to build with, as in address,undefined")
set(TGCC_LLVM_CONFIG "" CACHE FILEPATH "The llvm-config of the LLVM to use; found if empty")
option(TGCC_WERROR "Treat warnings as errors" OFF)
include(GNUInstallDirs)

# Inside another project, tgcc gives what its installed package does, and no tests or installation.
if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/package/tgccModel.cmake)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
  if(CMAKE_CROSSCOMPILING OR TGCC_EXECUTABLE)
    include(cmake/host_tgcc.cmake)
    _tgcc_add_runtime(${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/include)
    return()
  endif()
  # The build type is the parent's, but these matter too much to leave to it.
  add_compile_options(-fno-fast-math "$<$<CONFIG:>:-O2;-DNDEBUG>")
else()
  include(CTest)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The interpreter must round as the generated code does, so the C compiler may fuse nothing.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    $<$<BOOL:${TGCC_WERROR}>:-Werror> -ffp-contract=off -fno-semantic-interposition)
add_compile_definitions(_XOPEN_SOURCE=700 TGCC_VERSION="${PROJECT_VERSION}")
include_directories(. include)
if(TGCC_SANITIZE)
  add_compile_options(-fsanitize=${TGCC_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # The end of an empty list is NULL + 0, which every compiler takes and only Clang's check minds.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
  add_link_options(-fsanitize=${TGCC_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(tgcc_cjson REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(tgcc_protobuf REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(tgcc_xxhash REQUIRED IMPORTED_TARGET libxxhash)
include(cmake/llvm.cmake)
include(cmake/generated.cmake)

# A static library of the C files that match the patterns.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
endfunction()

add_layer(tgrt runtime/*.[ch] include/tgcc/runtime.h)
add_layer(tgcc_ir ir/*.[ch])
add_layer(tgcc_passes passes/*.[ch])
add_layer(tgcc_codegen codegen/*.[ch])
add_layer(tgcc_frontend frontend/*.[ch] frontend/ops/*.[ch] frontend/onnx/*.[ch])
target_sources(tgcc_codegen PRIVATE ${embedded_runtime})
target_sources(tgcc_frontend PRIVATE ${onnx_sources})
target_include_directories(tgcc_frontend SYSTEM PUBLIC ${generated} ${generated}/frontend)

target_include_directories(tgrt PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tgrt PUBLIC Threads::Threads)
target_link_libraries(tgcc_ir PUBLIC m PkgConfig::tgcc_xxhash)
target_link_libraries(tgcc_passes PUBLIC tgcc_ir)
target_link_libraries(tgcc_codegen PUBLIC tgcc_passes tgrt PRIVATE llvm)
target_link_libraries(tgcc_frontend PUBLIC tgcc_codegen PkgConfig::tgcc_cjson PkgConfig::tgcc_protobuf)

file(GLOB cli_sources CONFIGURE_DEPENDS frontend/cli/*.c)
add_executable(tgcc ${cli_sources})
target_link_libraries(tgcc PRIVATE tgcc_frontend)

# libtgcc.so: the builder, the compiler and the runtime, with only the tg_ functions visible.
add_library(tgcc_shared SHARED include/tgcc/runtime.h)
set_target_properties(tgcc_shared PROPERTIES OUTPUT_NAME tgcc LINKER_LANGUAGE C
                      VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(tgcc_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tgcc_shared PRIVATE -Wl,--whole-archive $<TARGET_FILE:tgcc_frontend>
                      $<TARGET_FILE:tgrt> -Wl,--no-whole-archive tgcc_frontend)
target_link_options(tgcc_shared PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)

add_executable(tgcc::tgcc ALIAS tgcc)
add_library(tgcc::runtime ALIAS tgrt)
add_library(tgcc::compiler ALIAS tgcc_shared)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  if(BUILD_TESTING)
    include(cmake/tests.cmake)
    include(cmake/fuzz.cmake)
  endif()
endif()
