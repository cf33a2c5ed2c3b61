cmake_minimum_required(VERSION 3.21)
project(firmware C)

find_package(tgcc REQUIRED)

add_executable(firmware main.c board.c)
target_link_options(firmware PRIVATE -nostartfiles -T${PROJECT_SOURCE_DIR}/board.ld)
tgcc_add_model(firmware ../digits/digits.json --dim batch=1)
