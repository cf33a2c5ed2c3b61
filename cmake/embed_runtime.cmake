# cmake -DOUTPUT=file.c -P embed_runtime.cmake, in the root of the repository.
# Joins the runtime into one C file and writes that as an array, for tgcc to put in a .so.
file(GLOB sources runtime/*.c)
foreach(path runtime/os.h include/tgcc/runtime.h runtime/abi.h runtime/cpu.h runtime/pool.h ${sources})
  file(READ ${path} part)
  string(APPEND text "${part}")
endforeach()
string(REGEX REPLACE "#include (\"|<tgcc/)[^\n]*" "" text "${text}")
string(HEX "${text}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(WRITE ${OUTPUT} "const unsigned char codegen_runtime_source[] = {${bytes}0};\n")
