# One cmocka program, FOLDER_NAME_test, for each tests/FOLDER/NAME_test.c. It links the layer that
# its folder mirrors, the runtime, and what it uses of the other C files in its folder and in
# tests/support. It runs in the root of the repository.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

function(add_folder_tests folder)
  file(GLOB tests CONFIGURE_DEPENDS tests/${folder}/*_test.c)
  file(GLOB helpers CONFIGURE_DEPENDS tests/${folder}/*.c tests/support/*.c)
  list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
  set(libraries ${ARGN} tgrt PkgConfig::cmocka)
  if(helpers AND tests)
    add_library(${folder}_test_helpers STATIC ${helpers})
    target_link_libraries(${folder}_test_helpers PUBLIC ${libraries})
    set(libraries ${folder}_test_helpers)
  endif()
  foreach(source ${tests})
    get_filename_component(stem ${source} NAME_WE)
    add_executable(${folder}_${stem} ${source})
    target_link_libraries(${folder}_${stem} PRIVATE ${libraries})
    set_target_properties(${folder}_${stem} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
    add_test(NAME ${folder}_${stem} COMMAND ${folder}_${stem} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endfunction()

add_folder_tests(runtime m)
add_folder_tests(ir tgcc_ir)
add_folder_tests(passes tgcc_passes)
add_folder_tests(codegen tgcc_codegen llvm)
add_folder_tests(frontend tgcc_frontend)
add_folder_tests(differential tgcc_frontend codegen_test_helpers)
# See tests/codegen/quick_back_end.c.
target_link_options(codegen_test_helpers INTERFACE
                    -Wl,--wrap=LLVMCreateTargetMachine,--undefined=__wrap_LLVMCreateTargetMachine
                    -Wl,--wrap=LLVMAddTargetDependentFunctionAttr)

# For tests/cross, which runs what it compiles on other machines.
add_executable(random_cases tests/cross/random_cases.c)
target_link_libraries(random_cases PRIVATE codegen_test_helpers)
set_target_properties(random_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)

# The examples that use the builder. Each checks its own result.
foreach(example adam kalman newton)
  add_executable(example_${example} examples/${example}/main.c)
  target_link_libraries(example_${example} PRIVATE tgcc_shared m)
  set_target_properties(example_${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  add_test(NAME example_${example} COMMAND example_${example})
endforeach()

# For tests/differential/test_peers.py.
add_executable(write_models tests/differential/peers/write_models.c)
target_link_libraries(write_models PRIVATE differential_test_helpers)
set_target_properties(write_models PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)

option(TGCC_COVERAGE "Count the lines of passes/ and codegen/ that run; see scripts/test-coverage" OFF)
if(TGCC_COVERAGE)
  foreach(layer tgcc_passes tgcc_codegen)
    target_compile_options(${layer} PRIVATE --coverage -O0)
    target_link_options(${layer} INTERFACE --coverage -Wl,--undefined=__gcov_dump)
  endforeach()
endif()
