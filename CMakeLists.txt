cmake_minimum_required(VERSION 3.18)
project(qpulink LANGUAGES CXX)

option(QPULINK_WERROR "Treat warnings as errors" OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/native/*.cpp)
nanobind_add_module(_native NOMINSIZE LTO NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_native PRIVATE src/native)
target_link_libraries(_native PRIVATE Python::NumPy)
# Fused multiply-adds would make a kernel's arithmetic differ from CPython's.
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow -ffp-contract=off
                                       $<$<BOOL:${QPULINK_WERROR}>:-Werror>)
install(TARGETS _native LIBRARY DESTINATION qpulink)
