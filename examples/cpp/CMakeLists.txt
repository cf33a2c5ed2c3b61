cmake_minimum_required(VERSION 3.21)
project(classify CXX)

find_package(tgcc REQUIRED)

add_executable(classify main.cpp)
target_compile_features(classify PRIVATE cxx_std_17)
tgcc_add_model(classify ../digits/digits.json)
