# tgcc_add_model(TARGET MODEL [tgcc's options...])
#
# Compiles MODEL into TARGET, which can then include NAME.h, and links the runtime. NAME is the value
# of --name, or else the model's stem. The model is compiled again when tgcc, its options or any
# file that it read changes. With --external-weights, NAME_WEIGHTS is set to that file's path.
cmake_policy(VERSION 3.21)
include("${CMAKE_CURRENT_LIST_DIR}/tgccToolchain.cmake")

function(tgcc_add_model target model)
  _tgcc_check_target(${target})
  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  cmake_path(GET model STEM LAST_ONLY stem)
  string(MAKE_C_IDENTIFIER "${stem}" stem)

  # --flag=value becomes two words, and the paths in --const start from this folder.
  list(TRANSFORM ARGN REPLACE "^(--[a-z-]+)=(.*)$" "\\1;\\2" OUTPUT_VARIABLE words)
  set(options)
  set(previous "")
  foreach(word IN LISTS words)
    if(previous STREQUAL "--name")
      set(stem "${word}")
    elseif(previous STREQUAL "--const" AND word MATCHES "^([^=]+=)(.+)$")
      cmake_path(ABSOLUTE_PATH CMAKE_MATCH_2 NORMALIZE OUTPUT_VARIABLE file)
      set(word "${CMAKE_MATCH_1}${file}")
    endif()
    list(APPEND options "${word}")
    set(previous "${word}")
  endforeach()
  if(CMAKE_CROSSCOMPILING)
    _tgcc_follow_toolchain(${target} options)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.models")
  set(object "${folder}/${stem}.o")
  set(outputs "${object}" "${folder}/${stem}.h")
  get_target_property(sources ${target} SOURCES)
  if(object IN_LIST sources)
    message(FATAL_ERROR "${target} already has a model named ${stem}; give this one a --name.")
  endif()
  if("--external-weights" IN_LIST options)
    list(APPEND outputs "${folder}/${stem}.weights")
    set(${stem}_WEIGHTS "${folder}/${stem}.weights" PARENT_SCOPE)
  endif()

  add_custom_command(OUTPUT ${outputs} VERBATIM COMMENT "Compiling the model ${stem}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND tgcc::tgcc "${model}" -o "${object}" --depfile "${object}.d" ${options}
    DEPENDS "${model}" tgcc::tgcc "$<TARGET_FILE:tgcc::tgcc>" DEPFILE "${object}.d")
  target_sources(${target} PRIVATE ${outputs})

  # A model's symbols are hidden, so only a static library can pass it on. The properties leave the
  # caller free to use either signature of target_link_libraries.
  target_include_directories(${target} PRIVATE "${folder}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES tgcc::runtime)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${folder}>")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES tgcc::runtime)
    # It may hold nothing but models, from which CMake cannot tell a language.
    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    if(NOT sources AND "CXX" IN_LIST languages)
      set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
    elseif(NOT sources)
      set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE C)
    endif()
  endif()
endfunction()

function(_tgcc_check_target target)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "There is no target ${target}; call tgcc_add_model after add_executable.")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(folder ${target} SOURCE_DIR)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "${target} cannot hold a model's object; make it a STATIC library.")
  elseif(NOT folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "Call tgcc_add_model in ${folder}, where ${target} is defined.")
  endif()
endfunction()

# Defines tgcc::runtime, built by the application's C compiler.
function(_tgcc_add_runtime source_folder include_folder)
  if(TARGET tgcc::runtime)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS "${source_folder}/*.c")
  add_library(tgrt STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(tgcc::runtime ALIAS tgrt)
  set_target_properties(tgrt PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON)
  target_include_directories(tgrt SYSTEM PUBLIC "${include_folder}")
  target_compile_options(tgrt PRIVATE $<$<C_COMPILER_ID:MSVC>:/experimental:c11atomics>
                                      $<$<AND:$<CONFIG:>,$<C_COMPILER_ID:GNU,Clang>>:-O2>)
  if(UNIX)
    find_package(Threads REQUIRED)
    target_link_libraries(tgrt PUBLIC ${CMAKE_THREAD_LIBS_INIT})
    set_target_properties(tgrt PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
endfunction()
