cmake_minimum_required(VERSION 3.18)
project(freezers C CXX)

set(NODE_FOLDER ${CMAKE_SOURCE_DIR}/node CACHE PATH "Where `sio build --library` wrote the node")
include(${NODE_FOLDER}/main.cmake)

add_executable(from_c host.c)
target_link_libraries(from_c PRIVATE sio_freezers)
add_executable(from_cpp host.cpp)
target_link_libraries(from_cpp PRIVATE sio_freezers)
