# Defines the target `llvm`. The llvm-config on the PATH is often an old one, so those with a
# version in their name come first, starting with the one that tgcc is developed on.
if(NOT TGCC_LLVM_CONFIG)
  find_program(TGCC_LLVM_CONFIG_FOUND REQUIRED NAMES llvm-config-19 llvm-config-22 llvm-config-21
               llvm-config-20 llvm-config-18 llvm-config)
  set(TGCC_LLVM_CONFIG ${TGCC_LLVM_CONFIG_FOUND})
endif()

function(ask_llvm variable)
  execute_process(COMMAND ${TGCC_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_version --version)
if(llvm_version VERSION_LESS 18)
  message(FATAL_ERROR "tgcc needs LLVM 18 or newer, but ${TGCC_LLVM_CONFIG} is ${llvm_version}. "
                      "Install llvm-19-dev, or pass -DTGCC_LLVM_CONFIG=/path/to/llvm-config.")
endif()
ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_libraries --link-shared --libfiles)
# Debian's is a link to the system's folder. By its real name it needs no run path, which would hide
# it from the list of the .deb's dependencies.
file(REAL_PATH ${llvm_libraries} llvm_libraries)
message(STATUS "Using LLVM ${llvm_version} from ${TGCC_LLVM_CONFIG}")

add_library(llvm INTERFACE IMPORTED)
target_include_directories(llvm INTERFACE ${llvm_includes})
target_link_libraries(llvm INTERFACE ${llvm_libraries})
