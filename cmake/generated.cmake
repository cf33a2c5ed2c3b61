# Sources that the build writes, under ${generated}.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/frontend)

# The ONNX reader's message types.
find_program(PROTOC_C protoc-c REQUIRED)
file(GLOB onnx_schema CONFIGURE_DEPENDS frontend/onnx.proto)
if(onnx_schema)
  set(onnx_sources ${generated}/frontend/onnx.pb-c.c ${generated}/frontend/onnx.pb-c.h)
  add_custom_command(OUTPUT ${onnx_sources} DEPENDS ${onnx_schema} VERBATIM
                     COMMAND ${PROTOC_C} --c_out=${generated} -I${PROJECT_SOURCE_DIR} ${onnx_schema})
endif()
