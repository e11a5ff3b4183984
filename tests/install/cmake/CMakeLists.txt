cmake_minimum_required(VERSION 3.16)
project(user C)

find_package(svmx 0.1 REQUIRED COMPONENTS static)

add_executable(with_shared first_program.c)
target_link_libraries(with_shared PRIVATE svmx::svmx)

add_executable(with_static first_program.c)
target_link_libraries(with_static PRIVATE svmx::static)
