# An application that gets tgcc from an installation or, given TGCC_URL, from its repository.
cmake_minimum_required(VERSION 3.21)
project(app C)

if(TGCC_URL)
  include(FetchContent)
  FetchContent_Declare(tgcc GIT_REPOSITORY ${TGCC_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tgcc)
else()
  find_package(tgcc 0.1 REQUIRED)
endif()

add_library(models STATIC)
tgcc_add_model(models model.json --name=linked --dim n=1..1000000 --const "b=b value.json")

add_executable(app main.c)
target_link_libraries(app models)
tgcc_add_model(app model.json --name external --external-weights --const "b=b value.json")
target_compile_definitions(app PRIVATE WEIGHTS="${external_WEIGHTS}")
