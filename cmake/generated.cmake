# Sources that the build writes, under ${generated}.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/frontend)

# The ONNX reader's message types.
find_program(TGCC_PROTOC_C protoc-c REQUIRED)
set(onnx_schema ${PROJECT_SOURCE_DIR}/frontend/onnx.proto)
set(onnx_sources ${generated}/frontend/onnx.pb-c.c ${generated}/frontend/onnx.pb-c.h)
add_custom_command(OUTPUT ${onnx_sources} DEPENDS ${onnx_schema} VERBATIM
                   COMMAND ${TGCC_PROTOC_C} --c_out=${generated} -I${PROJECT_SOURCE_DIR} ${onnx_schema})

# The runtime's source, which tgcc carries.
set(embedded_runtime ${generated}/runtime_source.c)
file(GLOB runtime_files CONFIGURE_DEPENDS runtime/* include/tgcc/runtime.h cmake/embed_runtime.cmake)
add_custom_command(OUTPUT ${embedded_runtime} DEPENDS ${runtime_files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded_runtime} -P cmake/embed_runtime.cmake
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
